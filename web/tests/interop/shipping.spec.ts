import { existsSync } from "node:fs";
import { expect } from "../support/fixtures";
import { initNpmProject } from "../support/npmProject";
import { PushService } from "../support/pushService";
import { read } from "../support/shipping";
import { Tray } from "../support/tray";
import { test as base, PATIENT } from "./realAgent";

const test = base.extend<{ service: PushService }>({
  service: async ({ context, daemon }, use) => {
    const service = new PushService();
    await service.start();
    await service.standInFor(context);
    daemon.configure(`${PATIENT}[push]\nservices = ["${service.url}"]\n`);
    await use(service);
    service.close();
  },
});

test.use({ serviceWorkers: "allow" });

const HALF_A_FIX = "sed -i 's/round(cents . rate)/cents/' total.js";
const THE_REST = "sed -i 's/return sum/return round(sum * rate)/' total.js";

test("Claude takes a task from a new worktree to merged and cleaned up, all from a phone", async ({
  page,
  phone,
  daemon,
  project,
  service,
}) => {
  // The mock model obeys the test's output, so the fix can only come by way of "Send to agent".
  initNpmProject(daemon, project, `RUN ${THE_REST}`);
  const allowAndLeave = async (command: string) => {
    await expect(phone.approval.locator("pre")).toHaveText(command);
    await phone.button("Allow").tap();
    await expect(phone.approval).toHaveCount(0);
    await page.goto("about:blank");
  };
  const openNotification = async (title: string) => {
    const push = await service.next("finished");
    expect(push.notification.title).toContain(title);
    const tray = new Tray(page, push.longleash.device);
    await tray.deliver(push);
    await page.goto(String(await tray.tap()));
    return push.longleash.session;
  };
  await phone.open("/settings");
  const subscribed = page.waitForResponse((response) => response.request().method() === "PUT");
  await page.getByRole("switch", { name: "Notify this device" }).tap();
  await subscribed;

  await page.goto(`${daemon.url}/#/new`);
  await page.getByRole("textbox").first().fill(`Fix the cart total\nRUN ${HALF_A_FIX}`);
  await page.getByRole("radio", { name: /^claude(?!.*adapter)/i }).check();
  await phone.button("shop").tap();
  await page.getByRole("switch", { name: /^Own worktree/ }).tap();
  await phone.button("Start session").tap();
  await expect(phone.sheet.getByLabel("Setup")).toHaveValue("npm ci");
  await expect(phone.sheet.getByLabel("Files to copy")).toHaveValue(/\.env/);
  await phone.button("Save and go on").tap();
  await allowAndLeave(HALF_A_FIX);

  const session = await openNotification("Finished, check failed");
  const { worktree } = await daemon.get(`/sessions/${session}`);
  expect(worktree).toMatchObject({ branch: "longleash/fix-the-cart-total", base: "main" });
  await phone.button("Check failed").tap();
  await expect(phone.sheet).toContainText("expected 118, got 99");
  await phone.sheet.getByRole("button", { name: "Send to agent" }).tap();
  await page.reload();
  await allowAndLeave(THE_REST);

  await openNotification("Finished, check passed");
  await phone.link("Changes").first().tap();
  await expect(page.locator(".changed-file")).toHaveCount(1);
  await expect(page.locator(".changed-file")).toContainText("return round(sum * rate);");
  await page.goBack();

  // Leaving the review aside, the notification was the first of four taps.
  await phone.button("Ship").tap();
  await phone.sheet.getByRole("button", { name: "Merge", exact: true }).tap();
  await phone.sheet.getByRole("button", { name: "Clean up", exact: true }).tap();
  await expect(page).toHaveURL(/#\/$/);

  expect(project.git("log", "--format=%an: %s")).toMatch(/^Me: Fix the cart total.*\nTest: Add files\n$/);
  expect(read(project, "total.js")).toMatch(/sum \+= cents;\n {2}return round\(sum \* rate\);/);
  expect(project.git("status", "--short") + project.git("branch")).toBe("* main\n");
  expect(existsSync(worktree.path)).toBe(false);
  expect(await daemon.get(`/sessions/${session}`)).toMatchObject({ archived: true, worktree: null });
});
