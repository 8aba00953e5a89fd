import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { gate, setProject, worktreeSession } from "../support/jobs";
import type { Phone } from "../support/phone";

const output = (page: Page) => page.getByRole("region", { name: "Output" });

async function run(phone: Phone, command: string) {
  await phone.sheet.getByRole("textbox").fill(command);
  await phone.button("Run").tap();
}

async function openCommands(phone: Phone) {
  await phone.button("Session settings").tap();
  await phone.button("Run a command").tap();
}

test.beforeEach(({ project }) => project.init({ "a.txt": "one\n" }));

test("a setup shows its output, holds the first prompt, and is retried", async ({ page, phone, daemon }) => {
  const { wait, open } = gate(daemon);
  await setProject(daemon, { setup: `echo install"ing"; ${wait}; test -e ~/fixed` });
  await phone.open(`/sessions/${await worktreeSession(daemon)}`);
  await expect(output(page)).toContainText("installing");
  await phone.send("Hello");
  open();
  await expect(phone.offer("Setup failed")).toBeVisible();
  await expect(phone.queue).toContainText("Hello");
  await expect(phone.button(/Continue|Resume/)).toHaveCount(0);

  writeFileSync(join(daemon.root, "fixed"), "");
  await phone.button("Retry").tap();
  await expect(phone.messages).toHaveText("ok");
  await expect(output(page)).toHaveCount(0);
  await page.reload();
  await phone.button(/^Setup .* Failed/).tap();
  await expect(output(page)).toContainText("installing");
  await expect(phone.transcript).toContainText("exit code 1");
});

test("a stopped setup asks on the home screen, where it is skipped", async ({ page, phone, daemon }) => {
  await setProject(daemon, { setup: gate(daemon).wait });
  const session = await worktreeSession(daemon);
  await daemon.prompt(session, "Hello");
  await phone.open(`/sessions/${session}`);
  await phone.offer("Setting up the worktree").getByRole("button", { name: "Stop" }).tap();
  await expect(phone.offer("Setup stopped")).toBeVisible();

  await page.goto(`${daemon.url}/#/`);
  await expect(phone.offer("Setup stopped").getByRole("link")).toBeVisible();
  await phone.button("Go on").tap();
  await expect(phone.offer("Setup stopped")).toHaveCount(0);
  await page.goto(`${daemon.url}/#/sessions/${session}`);
  await expect(phone.messages).toHaveText("ok");
  await expect(phone.transcript).toContainText("Setup skipped by");
});

test("a failed check is sent to the agent with one tap, and a result goes stale", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  await setProject(daemon, { check: 'read word < a.txt; echo "got $word"; test $word = fixed' });
  const session = await phone.openSession();
  await project.turn(session, "Break it", { "a.txt": "broken\n" });
  await expect(phone.button("Check failed")).toBeVisible();
  await phone.button("Send to agent").tap();
  await expect.poll(async () => JSON.stringify(await daemon.prompts(session))).toContain("got broken");
  await expect(phone.messages.last()).toHaveText("ok");

  project.write({ "a.txt": "fixed\n" });
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await phone.button("Check out of date").tap();
  await expect(output(page)).toHaveText("got broken");
  await phone.sheet.getByRole("button", { name: "Run check" }).tap();
  await expect(output(page)).toHaveText("got fixed");
  await page.goto(`${daemon.url}/#/`);
  await expect(phone.link(/Break it.*Check passed/)).toBeVisible();
});

test("a check is set from a session that has none", async ({ page, phone }) => {
  await phone.openSession();
  await phone.button("Session settings").tap();
  await phone.button("Check").tap();
  await expect(phone.sheet).toContainText("This project has no check");
  await phone.button("Project settings").tap();
  await page.getByRole("textbox", { name: "Check" }).fill("echo fine");
  await phone.button("Save").tap();
  await phone.sheet.getByRole("button", { name: "Run check" }).tap();
  await expect(output(page)).toHaveText("fine");
});

test("a command streams as text through a restart, is stopped, and is audited", async ({
  page,
  phone,
  daemon,
}) => {
  const { wait, open } = gate(daemon);
  const session = await phone.openSession();
  await openCommands(phone);
  await run(phone, `echo '<b>1</b>'; ${wait}; echo 끝; sleep 600`);
  await expect(output(page)).toHaveText("<b>1</b>");
  await daemon.restart();
  open();
  await expect(output(page)).toHaveText("<b>1</b> 끝");

  await page.reload();
  await openCommands(phone);
  await phone.button("Stop").tap();
  await expect(phone.sheet.getByRole("status")).toContainText("Stopped");
  await page.goto(`${daemon.url}/#/sessions/${session}/audit`);
  await expect(page.getByRole("listitem")).toContainText(/Run by .*sleep 600/);
});

test("a flood shows its end, and says that its start is gone", async ({ page, phone }) => {
  await phone.openSession();
  await openCommands(phone);
  await run(phone, 'i=0; while test $i -lt 3000; do i=$((i+1)); printf "%0100d\\n" $i; done; echo end');
  await expect(phone.sheet.getByRole("status")).toContainText("Done");
  await expect(output(page)).toContainText(/03000\s+end\s*$/);
  const hiddenBelow = () =>
    output(page).evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  await expect.poll(hiddenBelow).toBeLessThan(2);
  while (await phone.button("Show earlier output").count()) await phone.button("Show earlier output").click();
  await expect(output(page)).toContainText("no longer kept");
});

test("a command whose answer was lost doesn't run twice", async ({ page, phone, daemon }) => {
  await phone.openSession();
  await openCommands(phone);
  await page.route("**/jobs", async (route) => {
    if (route.request().method() !== "POST") return route.continue();
    await route.fetch();
    await route.abort();
  });
  await run(phone, "echo ran >> ~/count");
  await expect(phone.sheet.getByRole("alert")).toBeVisible();
  await page.unrouteAll({ behavior: "wait" });
  await phone.button("Run").tap();
  await expect(phone.sheet.getByRole("status")).toContainText("Done");
  await expect(phone.button("Run")).toBeDisabled();
  expect(readFileSync(join(daemon.root, "count"), "utf8")).toBe("ran\n");
});
