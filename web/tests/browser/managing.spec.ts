import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY, scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { hang, say, script, update } from "../support/script";

test("a session shows its usage, and is renamed, exported, archived and brought back", async ({
  page,
  phone,
  daemon,
}) => {
  const usage = update("usage_update", {
    used: 50_000,
    size: 200_000,
    cost: { amount: 0.42, currency: "USD" },
  });
  const session = await phone.openSession(script("Hello", usage, say("All green.")));
  await phone.button("Session settings").tap();
  await expect(phone.sheet).toContainText(/50K of 200K tokens · 25%.*\$0.42/);
  await phone.button("Rename").tap();
  await page.getByLabel("Session title").fill("Release 2/3");
  await phone.button("Save").tap();
  await expect(phone.sheet).toHaveCount(0);
  await expect(phone.heading("Release 2/3")).toBeVisible();

  await phone.button("Session settings").tap();
  const saving = page.waitForEvent("download");
  await phone.button("Export as Markdown").tap();
  const saved = await saving;
  expect(saved.suggestedFilename()).toBe("Release-2-3.md");
  expect(readFileSync(await saved.path(), "utf8")).toContain("All green.");

  await phone.button("Archive").tap();
  await expect(page.getByRole("banner")).toContainText("Archived");
  await page.goto(`${daemon.url}/#/search`);
  await page.getByRole("region", { name: "Archived" }).getByRole("link", { name: "Release 2/3" }).tap();
  await phone.button("Session settings").tap();
  await phone.button("Unarchive").tap();
  await expect(phone.sheet).toHaveCount(0);
  expect(await daemon.get(`/sessions/${session}`)).toMatchObject({ archived: false });
});

test("a conversation is handed over to another agent", async ({ phone, daemon }) => {
  const journal = join(daemon.root, "journal");
  daemon.configure(scriptAgent("script") + scriptAgent("other", "--journal", journal));
  await phone.openSession("The cart is slow");
  await expect(phone.messages).toHaveText("ok");
  await phone.button("Session settings").tap();
  await phone.button("Hand over to another agent").tap();
  await expect(phone.sheet.getByRole("radio")).toHaveCount(1);
  await phone.button("Hand over to other").tap();
  await expect(phone.transcript).toContainText("Handed over to other by");

  await phone.send("Go on");
  await expect(phone.messages).toHaveText(["ok", "ok"]);
  expect(readFileSync(journal, "utf8")).toContain("The cart is slow");
});

test("an agent is added only after its whole command was shown, and is then checked", async ({
  page,
  phone,
  daemon,
}) => {
  const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], {
    encoding: "utf8",
  }).trim();
  const line = `'${python}' '${join(REPOSITORY, "testkit/script_agent.py")}'`;
  await page.setViewportSize({ width: 320, height: 568 });
  await phone.open("/agents");
  await phone.button("Add an agent").tap();
  await page.getByLabel("Short name").fill("mine");
  await page.getByLabel("Command").fill(`${line} 'two words\u202e'`);
  await phone.button("Review the command").tap();
  await expect(phone.sheet.getByRole("listitem").last()).toHaveText("two wordsU+202E");
  expect(await phone.overflowing()).toEqual([]);
  expect((await daemon.get("/agents")).agents).not.toContainEqual(expect.objectContaining({ id: "mine" }));

  await phone.button("Back").tap();
  await page.getByLabel("Command").fill(line);
  await phone.button("Review the command").tap();
  await phone.button("Add and check").tap();
  await expect(phone.heading("Check of mine")).toBeVisible();
  await expect(phone.sheet).toContainText("HandshakePassed");
});

test("usage is kept current in mid-turn", async ({ phone, daemon }) => {
  const session = await phone.openSession();
  await phone.button("Session settings").tap();
  const usage = update("usage_update", { used: 50_000, size: 200_000 });
  // The pause sets it apart from the turn's start, at which the session is read anyway.
  await daemon.prompt(session, script("Long", ["sleep", 0.5], usage, hang));
  await expect(phone.sheet).toContainText("50K of 200K tokens");
});
