import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, PYTHON, REPOSITORY, scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { hang, say, script } from "../support/script";
import { stored } from "../support/stored";

const KEY = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

const read = (daemon: Daemon, file: string) => readFileSync(join(daemon.home, file), "utf8");

test("an agent with a typo is marked, mended, removed and added again", async ({ page, phone, daemon }) => {
  symlinkSync(join(REPOSITORY, "testkit/script_agent.py"), join(daemon.root, "agent.py"));
  daemon.configure('[agents.mine]\n# my own\ncommand = "pyhton"\n');
  await phone.open("/agents");
  const row = page.getByRole("listitem").filter({ has: page.getByText("mine", { exact: true }) });
  const command = phone.sheet.getByRole("textbox", { name: "Command" });
  const banner = phone.sheet.getByRole("alert");
  await expect(row).toContainText("pyhtonIts program isn't installed");
  await row.getByRole("button", { name: "Check agent" }).tap();
  await expect(banner).toHaveText("Something needs fixingIts program is missing, or can't be run");
  await phone.button("Close").tap();

  async function saveCommand(line: string, verdict: string) {
    await command.fill(line);
    await phone.button("Review the command").tap();
    await phone.button(/^(Save|Add) and check$/).tap();
    await expect(banner).toContainText(verdict);
    await phone.button("Close").tap();
  }

  await phone.button("Edit mine").tap();
  await expect(command).toHaveValue("pyhton");
  await command.fill(`${PYTHON} agnet.py`);
  await phone.button("Review the command").tap();
  await expect(banner).toContainText(`There is no \`agnet.py\` in ${daemon.root}`);
  await saveCommand(`${PYTHON} ~/agent.py --start crash`, "needs fixing");
  await expect(row).toContainText(`${daemon.root}/agent.py --start crashIt failed its last check`);
  await expect(phone.announcement).toContainText("mine");

  await phone.button("Edit mine").tap();
  await saveCommand(`${PYTHON} ~/agent.py`, "Ready to use");
  await expect(row).not.toContainText("failed");
  expect(read(daemon, "config.toml")).toContain("# my own\n");

  await phone.button("Remove mine").tap();
  await expect(phone.sheet).toContainText("Its sessions are kept");
  await phone.button("Remove agent").tap();
  await expect(row).toHaveCount(0);

  await phone.button("Add an agent").tap();
  await page.getByLabel("Short name").fill("mine");
  await saveCommand(`${PYTHON} agent.py`, "Ready to use");
  const session = await daemon.session(script("Hello", say("Here, in the project.")), "mine");
  await daemon.logs(session, (event) => event.type === "turn_ended" && event.stopReason === "end_turn");
});

test("a server's script is found as it is on the command line", async ({ page, phone, daemon }) => {
  symlinkSync(join(REPOSITORY, "testkit/script_mcp.py"), join(daemon.root, "server.py"));
  await daemon.post("/mcp/servers", { name: "near", target: `${daemon.url}/nothing` });
  await phone.open("/servers");
  for (const [index, path] of ["~/server.py", "server.py"].entries()) {
    await phone.button("Edit server").tap();
    await page.getByLabel("Command or URL").fill(`${PYTHON} ${path} ${index}`);
    await phone.button("Review").tap();
    await phone.button("Yes, change it").tap();
    await expect(page.locator("section pre")).toHaveText(`${PYTHON} ${daemon.root}/server.py ${index}`);
  }
});

test("a server's rules and address are edited, and its key goes along only after a yes", async ({
  page,
  phone,
  daemon,
}) => {
  // Nothing there speaks MCP, so a check fails.
  const url = `${daemon.url}/nothing`;
  await daemon.post("/mcp/servers", { name: "far", target: url, headers: { "X-Api-Key": KEY } });
  await daemon.post("/mcp/servers/far/check");
  const received: Promise<string>[] = [];
  page.on(
    "response",
    (it) => /\/v1\/(mcp|secrets)/.test(it.url()) && received.push(it.text().catch(() => "")),
  );
  await phone.open("/servers");
  const card = page.getByRole("region", { name: "far" });
  await expect(card).toContainText("It failed its last check");

  await phone.button("Edit server").tap();
  await expect(page.getByLabel("Value")).toHaveValue("<secret far.X-Api-Key>");
  await phone.button("Add a tool rule").tap();
  await page.getByLabel("Tool", { exact: true }).fill("delete_*");
  await page.getByLabel("What happens").selectOption("deny");
  await phone.button("Save").tap();
  await expect(card).toContainText("delete_* → Deny");
  await expect(card).not.toContainText("failed its last check");

  await phone.button("Edit server").tap();
  await phone.button("Remove tool rule").tap();
  await page.getByLabel("Command or URL").fill("https://far.test/mcp");
  await phone.button("Review").tap();
  await expect(phone.sheet).toContainText(/far\.test.*These secrets go with the changefar\.X-Api-Key/s);
  expect(read(daemon, "config.toml")).not.toContain("far.test");
  await phone.button("Yes, change it").tap();
  await expect(card.locator("pre")).toHaveText("https://far.test/mcp");
  await expect(card).not.toContainText("delete_*");
  expect(read(daemon, "secrets.json")).toContain(KEY);

  await phone.button("Secrets").tap();
  await expect(phone.sheet.getByRole("listitem")).toHaveText("far.X-Api-KeyUsed by far");
  await phone.button("Change far.X-Api-Key").tap();
  await page.getByLabel("New value").fill("a-newer-key");
  await phone.button("Save").tap();
  await phone.button("Add a secret").tap();
  await page.getByLabel("Name").fill("spare");
  await page.getByLabel("Value").fill("a-spare-key");
  await phone.button("Save").tap();
  await expect(phone.sheet).toContainText("spareNot used");
  expect(read(daemon, "secrets.json")).toMatch(/a-newer-key.*a-spare-key/s);

  await phone.button("Remove far.X-Api-Key").tap();
  await expect(phone.sheet).toContainText("far won't start without it");
  await phone.button("Remove secret").tap();
  await expect(phone.sheet).toContainText("Used by farNot set");
  const seen = [...(await Promise.all(received)), await stored(page), daemon.log].join();
  expect(seen).toContain("far.X-Api-Key");
  expect(seen).not.toMatch(new RegExp(`${KEY}|a-newer-key|a-spare-key`));
});

test("a session says that it waits for a new server, and that its agent restarts once idle", async ({
  phone,
  daemon,
}) => {
  const journal = join(daemon.root, "journal");
  daemon.configure(scriptAgent("script", "--caps", "http,resume", "--journal", journal));
  const session = await phone.openSession(script("Work", say("Working."), hang));
  await expect(phone.transcript).toContainText("Working.");
  await daemon.cli("mcp", "add", "wiki", "https://wiki.test/mcp");
  await expect(phone.transcript).toContainText(/doesn't have the changed MCP servers yet.*wiki/);

  await daemon.post(`/sessions/${session}/cancel`);
  await expect(phone.transcript).toContainText("The agent restarts for the changed MCP servers");
  await expect.poll(() => readFileSync(journal, "utf8")).toMatch(/session\/resume.*\/mcp\/wiki/);
});
