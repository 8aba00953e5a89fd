import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Daemon } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { stored } from "../support/stored";

const KEY = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

const settings = (daemon: Daemon) => readFileSync(join(daemon.home, "config.toml"), "utf8");

test("a server is added after a yes to its whole command, and its key is kept only as a secret", async ({
  page,
  phone,
  daemon,
}) => {
  await phone.open();
  await phone.openSetting("MCP servers");
  await phone.button("Add a server").tap();
  const command = `npx -y some-server ${"--flag ".repeat(300)}last`;
  await page.getByLabel("Name").fill("no good");
  await page.getByLabel("Command or URL").fill(`${command}\u200b`);
  await phone.button("Add a variable").tap();
  await page.getByLabel("Value").fill(KEY);
  await expect(phone.button("Review")).toBeDisabled();
  await page.getByLabel("Variable", { exact: true }).fill("GITHUB_TOKEN");
  await phone.button("Only some").tap();
  await page.getByRole("checkbox", { name: "script" }).tap();
  await page.getByLabel("Folder path").fill(daemon.work);
  await page.getByRole("switch", { name: "Shared" }).tap();
  await phone.button("Review").tap();
  await expect(phone.sheet).toContainText("can't be an MCP server's name");

  await page.getByLabel("Name").fill("hub");
  await phone.button("Review").tap();
  await expect(phone.sheet.locator("pre")).toContainText(/^npx -y some-server (--flag ){300}'?lastU\+200B/);
  await expect(phone.sheet).toContainText("Its version isn't pinned");
  await expect(phone.sheet).not.toContainText(KEY);
  expect(settings(daemon)).not.toContain("hub");

  await phone.button("Back").tap();
  await expect(page.getByLabel("Value")).toHaveValue(KEY);
  await page.getByLabel("Command or URL").fill(command);
  await phone.button("Review").tap();
  await phone.button("Yes, add it").tap();
  const card = page.getByRole("region", { name: "hub" });
  await expect(card.locator("pre")).toHaveText(command);
  await expect(card).toContainText(`AgentsscriptProjects${daemon.work}Shared`);
  await expect(phone.announcement).toContainText(/MCP server.*hub/);
  expect(settings(daemon)).toMatch(/GITHUB_TOKEN = \{ secret = /);
  expect(settings(daemon) + (await stored(page))).not.toContain(KEY);
});

test("a URL takes headers, and a server is removed after a confirmation", async ({ page, phone, daemon }) => {
  await phone.open("/servers");
  await phone.button("Add a server").tap();
  await page.getByLabel("Name").fill("far");
  await page.getByLabel("Command or URL").fill("https://far.test/mcp");
  await phone.button("Add a header").tap();
  await page.getByLabel("Header", { exact: true }).fill("Authorization");
  await page.getByLabel("Value").fill(`Bearer ${KEY}`);
  await phone.button("Review").tap();
  await expect(phone.sheet).toContainText("Authorization: Bearer <secret ");
  await phone.button("Yes, add it").tap();

  await phone.button("Remove server").tap();
  expect(settings(daemon)).toContain("mcp.far");
  await phone.sheet.getByRole("button", { name: "Remove server" }).tap();
  await expect(page.getByText("No servers yet")).toBeVisible();
  expect(settings(daemon)).not.toContain("mcp.far");
});

test("a check lists each tool with its size and its fate, and a mix-up is named", async ({
  page,
  phone,
  gateway,
}) => {
  gateway.list("files", 'tools = { crash = "deny" }\n[mcp.mixed]\ncommand = "x"\nheaders = { A = "b" }');
  await phone.open("/servers");
  await expect(page.getByRole("region", { name: "mixed" })).toContainText("takes its keys in");
  const card = page.getByRole("region", { name: "files" });
  await expect(card).toContainText(/Starts when needed.*All sessions.*crash → Deny/);

  await card.getByRole("button", { name: "Check" }).tap();
  await expect(phone.sheet).toContainText(/descriptions take [\d.]+ k?B/);
  await expect(phone.button(/^wipe \d+ B Asks$/)).toBeVisible();
  await expect(phone.button(/^crash \d+ B Hidden$/)).toBeVisible();
  await phone.button(/^echo \d+ B Asks in a session$/).tap();
  await expect(phone.sheet).toContainText("Says its name and its arguments.");
});

test("a changed tool is announced, and accepted beside its difference", async ({
  page,
  phone,
  daemon,
  gateway,
}) => {
  gateway.list("files");
  await daemon.get("/mcp/servers");
  await phone.open();
  await gateway.changeEcho("files", "Echoes.\u2063 <i>And more</i>");
  await phone.announcement.getByRole("link", { name: /A tool of files has changed.*echo/ }).tap();
  await expect(page.getByRole("insertion")).toContainText("Echoes.U+2063 <i>And more</i>");

  await phone.button("Accept the change").tap();
  await expect(page.getByRole("insertion")).toHaveCount(0);
  expect((await daemon.get("/mcp/servers")).servers[0].changed).toEqual([]);
});

test("a sign-in opens in a tab that can't reach the app, and shows on coming back", async ({
  page,
  phone,
  daemon,
  gateway,
}) => {
  daemon.configure(`[mcp.far]\nurl = "${await gateway.protectedServer()}"\n`);
  await phone.open("/servers");
  await phone.button("Check").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("needs you to sign in");
  await phone.sheet.getByRole("button", { name: "Sign in" }).tap();
  const opened = page.context().waitForEvent("page");
  await phone.link("Open the sign-in page").tap();
  const tab = await opened;
  await tab.waitForURL(/oauth\/callback/);
  expect(await tab.evaluate(() => window.opener)).toBeNull();

  await tab.close();
  await expect(phone.sheet).toHaveCount(0);
  await expect(page.getByRole("region", { name: "far" })).toContainText("Signed in");
  await phone.button("Sign out").tap();
  await expect(phone.button("Sign in")).toBeVisible();
});

test("a sign-in that was refused says why, and can be tried again", async ({ phone, daemon, gateway }) => {
  const url = await gateway.protectedServer({ answer: { code: null, error: "access_denied" } });
  daemon.configure(`[mcp.far]\nurl = "${url}"\n`);
  await phone.open("/servers");
  await phone.button("Sign in").tap();
  await phone.link("Open the sign-in page").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("access_denied");
  await phone.button("Try again").tap();
  await expect(phone.link("Open the sign-in page")).toBeVisible();
});

test("an address to sign in at that is no web page is not offered", async ({ page, phone, daemon }) => {
  daemon.configure(`[mcp.far]\nurl = "${daemon.url}/nothing"\n`);
  // The daemon refuses such an address too, so only a stand-in can show the app's own guard.
  await page.route("**/login", (route) => route.fulfill({ json: { url: "javascript:void 0" } }));
  await phone.open("/servers");
  await phone.button("Sign in").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("not http(s)");
  await expect(phone.sheet.getByRole("link")).toHaveCount(0);
});

test("only the chosen servers are imported, and the originals are pointed out", async ({
  page,
  phone,
  daemon,
}) => {
  const mcpServers = {
    hub: { command: "npx", args: ["-y", "hub-server"], env: { GITHUB_TOKEN: KEY } },
    notes: { command: "notes-server" },
    old: { type: "sse", url: "https://old.test/sse" },
  };
  const file = join(daemon.root, ".cursor/mcp.json");
  mkdirSync(join(daemon.root, ".cursor"));
  writeFileSync(file, JSON.stringify({ mcpServers }));
  writeFileSync(join(daemon.work, ".mcp.json"), '{"mcpServers": {"stock": {"command": "stock-server"}}}');
  await daemon.session();
  await phone.open("/servers");
  await phone.button("Import").tap();

  const cursor = page.getByRole("region", { name: "Cursor" });
  await expect(cursor).toContainText(/npx -y hub-server.*isn't pinned.*old SSE transport/s);
  await expect(cursor).not.toContainText(KEY);
  await expect(page.getByRole("checkbox", { name: "old" })).toBeDisabled();
  await page.getByRole("checkbox", { name: "hub" }).tap();
  await page.getByLabel("Also look in a project").selectOption(daemon.work);
  await page.getByRole("checkbox", { name: "stock" }).tap();
  await phone.button("Yes, add 2 servers").tap();

  await expect(phone.sheet.getByRole("alert")).toContainText("past the gate");
  await expect(phone.sheet).toContainText(".cursor/mcp.jsonhub");
  await phone.button("Done").tap();
  await expect(page.getByRole("main").getByRole("heading")).toHaveText(["hub", "stock"]);
  expect(settings(daemon)).not.toContain(KEY);
});
