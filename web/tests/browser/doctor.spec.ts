import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentList, Diagnosis } from "../../src/api/types";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

test("the tests' daemon finds no agent of this computer", async ({ daemon }) => {
  const { agents }: AgentList = await daemon.get("/agents");
  expect(agents.map(({ id }) => id).toSorted()).toEqual(["demo", "script"]);
});

test("an agent is checked on a tap, and each lack is explained", async ({ page, phone, daemon }) => {
  const journal = join(daemon.root, "journal");
  daemon.configure(scriptAgent("mine", "--caps", "resume", "--journal", journal));
  await phone.open();
  await phone.openSetting("Agents");
  const check = page
    .getByRole("listitem")
    .filter({ hasText: "mine" })
    .getByRole("button", { name: "Check agent" });
  await expect(check).toBeVisible();
  expect(existsSync(journal)).toBe(false);

  await check.tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("Ready to use");
  await expect(phone.sheet).toContainText("HandshakePassed");
  await expect(phone.sheet).toContainText("Resume directly after sleepYes");
  const { abilities }: Diagnosis = await daemon.post("/agents/mine/doctor", {});
  const lack = abilities.find(({ id }) => id === "images")?.detail;
  await expect(phone.sheet).toContainText(`Take images in a messageNo${lack}`);
  expect(readFileSync(journal, "utf8")).not.toContain("session/prompt");
});

test("an unknown sign-in is not shown as signed out", async ({ phone, daemon }) => {
  await phone.open("/new");
  await phone.button("Check agent").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("Can't tell whether it is signed in");
  await expect(phone.sheet.getByText("Signed out", { exact: true })).toHaveCount(0);

  daemon.configure(`${scriptAgent("script")}auth_check = ["/bin/sh", "-c", "exit 1"]\n`);
  await phone.button("Check again").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText(/needs fixing.*Signed out/);
});

const FAILED_STARTS = {
  start_failed: { config: '[agents.mine]\ncommand = "no-such-program"\n', first: "ProgramFailed" },
  auth_required: { config: scriptAgent("mine", "--start", "auth"), first: "Failed" },
};

for (const [code, { config, first }] of Object.entries(FAILED_STARTS)) {
  test(`${code} offers the report for its folder, with a fix to copy`, async ({ page, phone, daemon }) => {
    daemon.configure(config);
    await phone.openSession(undefined, "mine");
    const asked = page.waitForRequest("**/agents/mine/doctor");
    await phone.button("Check agent").tap();
    expect((await asked).postDataJSON()).toEqual({ cwd: daemon.work });

    const failure = phone.sheet.getByRole("listitem").first();
    await expect(failure).toContainText(first);
    const pasteable = failure.locator("p", { hasText: /^Fix:/ }).locator("code").first();
    await pasteable.tap();
    await expect.poll(() => phone.clipboard()).toBe(await pasteable.innerText());
  });
}

test("what an agent printed stays text in its report", async ({ phone, daemon }) => {
  const markup = "<img src=x> **bold**";
  daemon.configure(`[agents.mine]\ncommand = "/bin/sh"\nargs = ["-c", "echo '${markup}' >&2; exit 1"]\n`);
  await phone.open("/new");
  await phone.button("Check agent").tap();
  await expect(phone.sheet.getByRole("listitem").first()).toContainText(markup);
  await expect(phone.sheet.locator("img")).toHaveCount(0);
  await expect(phone.sheet.getByRole("region", { name: "What it can do" })).toHaveCount(0);
});

test("a check that gets no answer can be tried again", async ({ page, phone }) => {
  await phone.open("/new");
  await page.route("**/doctor", (route) => route.abort(), { times: 1 });
  await phone.button("Check agent").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("didn't answer");
  await phone.button("Check again").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("Ready to use");
});

test("a hint is shown, and its command is copied even with no clipboard API", async ({ page, phone }) => {
  // Only a preset has a hint, and no preset's program is on the tests' PATH.
  const agents = [{ id: "mine", name: "Mine", demo: false, hint: "Run `npm i -g adapter` for more." }];
  await page.route("**/v1/agents", (route) => route.fulfill({ json: { agents } }));
  await page.addInitScript(() => Object.assign(navigator.clipboard, { writeText: undefined }));
  await phone.open("/new");
  await expect(page.locator(".callout")).toHaveText("TipRun npm i -g adapter for more.");

  await page.getByRole("link", { name: "Agents", exact: true }).tap();
  await page.getByRole("listitem").getByRole("button", { name: "Copy npm i -g adapter" }).tap();
  await expect.poll(() => phone.clipboard()).toBe("npm i -g adapter");
});
