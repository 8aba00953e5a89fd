import { expect, test } from "../support/fixtures";
import { ask, say, script, shell } from "../support/script";

test.use({ viewport: { width: 1280, height: 800 }, isMobile: false, hasTouch: false });

test("a desktop has two panes and shortcuts, none of which approves", async ({ page, phone, daemon }) => {
  await daemon.reaches(await daemon.session(script("Chat", say("Hello"))), "idle");
  await daemon.session(script("Build", ask(shell("make"))));
  await phone.open();
  const sidebar = page.getByRole("navigation");
  await expect(phone.heading("1 waiting")).toBeVisible();

  await page.keyboard.press("w");
  await expect(phone.button("Allow")).toBeEnabled();
  await expect(sidebar.locator("[aria-current]")).toContainText("Build");
  for (const key of ["Enter", "Space", "y", "a", "1", "r"]) await page.keyboard.press(key);

  await page.keyboard.press("j");
  await expect(phone.messages).toHaveText("Hello");
  await page.keyboard.type("rjinx?");
  await expect(phone.field).toHaveValue("jinx?");
  await page.keyboard.press("Escape");
  await page.keyboard.press("k");
  await expect(phone.approval).toContainText("make");

  await page.keyboard.press("?");
  await expect(phone.sheet).toContainText("Next session");
  await page.keyboard.press("Escape");
  await page.keyboard.press("n");
  await expect(phone.heading("New session")).toBeVisible();
  expect(await daemon.approvals()).toHaveLength(1);
});

test("the list follows a rename, and leaves out what is archived", async ({ page, phone, daemon }) => {
  const session = await daemon.session("Hello");
  await daemon.reaches(session, "idle");
  await phone.open();
  const row = page.getByRole("navigation").getByRole("link", { name: /^Greeting/ });
  await daemon.request("PATCH", `/sessions/${session}`, { title: "Greeting" });
  await expect(row).toBeVisible();
  await daemon.request("PATCH", `/sessions/${session}`, { archived: true });
  await expect(row).toHaveCount(0);
});
