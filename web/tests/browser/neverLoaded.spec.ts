import { expect, test } from "../support/fixtures";
import { stored } from "../support/stored";

test.use({ serviceWorkers: "allow" });

test("offline, no screen is blank or loads for ever, and a session fills in later", async ({
  page,
  context,
  phone,
  daemon,
}) => {
  const session = await daemon.session("Never opened");
  await daemon.reaches(session, "idle");
  await phone.open();
  await expect.poll(() => stored(page)).toContain("Never opened");
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await context.setOffline(true);
  await page.reload();
  await expect(phone.cutOff).toBeVisible();

  const notKept = "This isn't saved on this device";
  const failed = "This couldn't be loaded";
  const screens = {
    "/sessions/unlisted": notKept,
    "/approvals/unknown": notKept,
    [`/sessions/${session}/changes`]: failed,
    [`/sessions/${session}/audit`]: failed,
    "/compare/unknown": failed,
    "/projects": failed,
    "/rules": failed,
    "/servers": failed,
    "/devices": failed,
    "/search": failed,
    "/devices/add": "didn't answer",
    "/new": "didn't answer",
    "/agents": "script",
    [`/sessions/${session}`]: notKept,
  };
  for (const [path, words] of Object.entries(screens)) {
    await page.goto(`${daemon.url}/#/`);
    await expect(phone.link(/^Never opened/)).toBeVisible();
    await page.goto(`${daemon.url}/#${path}`);
    await expect.soft(page.getByRole("main"), path).toContainText(words);
    await expect.soft(page.getByText("Loading"), path).toHaveCount(0);
  }
  await context.setOffline(false);
  await expect(phone.messages).toHaveText("ok");
});
