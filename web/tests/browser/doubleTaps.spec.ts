import { writeFileSync } from "node:fs";
import { aimAt, doubleTap, stopClock, tapOnceThere } from "../support/doubleTap";
import { expect, test } from "../support/fixtures";
import { ask, hang, say, script, shell, waitFor } from "../support/script";

test.beforeEach(({ page }) => page.clock.install());

test("a double tap on Deny cancels nothing, and one on Allow sends no draft", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession(
    script("Build", ask(shell("make")), waitFor(`${daemon.root}/gate`), ask(shell("make all")), hang),
  );
  await doubleTap(phone.button("Deny"), page.locator(".composer .round:not(.primary)"));
  await phone.field.fill("Half a thou");

  writeFileSync(`${daemon.root}/gate`, "");
  await phone.button(/1 waiting/).tap();
  await doubleTap(phone.button("Allow"), phone.button("Send"));
  await expect(phone.messages.last()).toContainText("[allow_once]");
  await expect(phone.field).toHaveValue("Half a thou");
  expect(await daemon.prompts(session)).toHaveLength(1);
  await expect(phone.status).toHaveText("Running");
});

test("a double tap sends one follow-up, and removes one unsent message", async ({
  page,
  context,
  phone,
  daemon,
}) => {
  const session = await phone.openSession(script("Chat", say("Hello")));
  await expect(phone.status).toHaveText("Idle");
  const chip = page.locator(".chip").first();
  await doubleTap(chip, chip);
  await phone.send("Last");
  await expect.poll(async () => (await daemon.prompts(session)).at(-1)?.text).toBe("Last");
  expect(await daemon.prompts(session)).toHaveLength(3);

  await context.setOffline(true);
  for (const text of ["One", "Two", "Three"]) await phone.send(text);
  const unsent = page.locator(".outbox li");
  const remove = (text: string) => unsent.filter({ hasText: text }).getByRole("button", { name: "Remove" });
  await doubleTap(remove("Three"), remove("Two"));
  await expect(unsent).toHaveText([/One/, /Two/]);

  // A keyboard isn't held up, even under the finger.
  await stopClock(page);
  await remove("Two").tap();
  await remove("One").press("Enter");
  await expect(unsent).toHaveCount(0);
});

test("a double tap on New session starts no agent", async ({ page, phone, daemon }) => {
  await daemon.session(script("Chat", say("Hello")));
  await phone.open();
  await doubleTap(phone.link("New session"), page.locator("footer button.primary"));
  await phone.link("Back").tap();
  await expect(phone.link(/^Chat/)).toBeVisible();
  expect((await daemon.get("/sessions")).sessions).toHaveLength(1);
});

test("an unchanged control takes quick taps, and a double click still selects a word", async ({
  page,
  phone,
}) => {
  await phone.openSession(script("Chat", say("Unmistakable"), hang));
  await phone.messages.dblclick({ position: { x: 20, y: 10 } });
  expect(await page.evaluate(() => String(getSelection()))).toContain("Unmistakable");

  await phone.field.fill("Next");
  await phone
    .button("Steer")
    .evaluate((button: HTMLElement) =>
      button.addEventListener("click", () =>
        button.setAttribute("data-taps", String(Number(button.dataset.taps ?? 0) + 1)),
      ),
    );
  await phone.button("Steer").click({ clickCount: 4, delay: 20 });
  await expect(phone.button("Steer")).toHaveAttribute("aria-pressed", "true");
  await expect(phone.button("Steer")).toHaveAttribute("data-taps", "4");
});

test("a tap on Allow that comes just after it was answered elsewhere sends no draft", async ({
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await phone.field.fill("Half a thou");
  await daemon.prompt(session, script("Build", ask(shell("make")), hang));
  await phone.button(/1 waiting/).press("Enter");
  const spot = await aimAt(phone.button("Allow"));

  await daemon.allowNext();
  await tapOnceThere(phone.button("Send"), spot);
  await expect(phone.messages).toHaveText("[allow_once]");
  await expect(phone.field).toHaveValue("Half a thou");
});
