import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { PNG } from "../support/png";
import { hang, script, subagent } from "../support/script";

/** Does what an iPhone's keyboard does: only the visual viewport shrinks. */
const coverAllBut = (page: Page, height: number) =>
  page.evaluate((height) => {
    Object.defineProperty(visualViewport, "height", { value: height, configurable: true });
    visualViewport?.dispatchEvent(new Event("resize"));
  }, height);

test("the page follows the visual viewport only while a field has focus", async ({ page, phone }) => {
  await phone.openSession();
  const body = page.locator("body");
  await phone.field.focus();
  await coverAllBut(page, 400);
  await expect(body).toHaveCSS("height", "400px");

  // An installed iOS app goes on reporting the small height.
  await phone.field.blur();
  await expect(body).toHaveCSS("height", "844px");
  await coverAllBut(page, 410);
  await expect(body).toHaveCSS("height", "844px");
});

for (const keyboard of ["shrinks the page", "covers the page"]) {
  test(`Send stays in view at 400 px, where the keyboard ${keyboard}`, async ({
    page,
    context,
    phone,
    daemon,
  }) => {
    const session = await phone.openSession(
      script(
        "A title that is long enough to need a second line of the bar",
        subagent("Explore", "running"),
        hang,
      ),
    );
    await daemon.reaches(session, "running");
    for (const text of ["One", "Two", "Three", "Four"]) await daemon.prompt(session, text);
    await daemon.pairing().then(({ code }) => daemon.post("/pair", { code, name: "Another phone" }));
    await expect(phone.announcement).toBeVisible();
    await expect(phone.queue).toContainText("Four");
    async function expectSendInView() {
      await expect(page.locator("body")).toHaveCSS("height", "400px");
      for (const part of [phone.button("Send"), phone.field]) {
        await expect(part).toBeInViewport({ ratio: 1 });
        const box = await part.boundingBox();
        expect(box && box.y + box.height).toBeLessThanOrEqual(400);
      }
    }

    await phone.field.fill("1\n2\n3\n4");
    if (keyboard === "covers the page") await coverAllBut(page, 400);
    else await page.setViewportSize({ width: 390, height: 400 });
    await expectSendInView();

    await page.route("**/prompts", (route) => route.abort());
    await phone.send("Unsent");
    await page
      .locator("input[type=file]")
      .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PNG, "base64") });
    await expect(phone.button("Send")).toBeEnabled();
    await context.setOffline(true);
    await expect(phone.cutOff).toBeVisible();
    await phone.field.fill("1\n2\n3\n4\n5\n6\n7\n8\n9");
    await expectSendInView();
  });
}
