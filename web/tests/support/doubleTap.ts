// These need `page.clock.install()`. The page's clock hardly moves before the stray tap, so a slow machine can't turn
// that tap into a deliberate one.

import { expect, type Locator, type Page } from "@playwright/test";

type Spot = { x: number; y: number };

export const stopClock = async (page: Page) =>
  page.clock.pauseAt(await page.evaluate(() => Date.now() + 2_000));

const tickUntil = (page: Page, holds: () => Promise<boolean>) =>
  expect.poll(() => page.clock.runFor(10).then(holds), { intervals: [20] }).toBe(true);

/** Stops the clock, and returns the outer end of `target`. That is where Cancel appears under Deny, and Send under Allow. */
export async function aimAt(target: Locator): Promise<Spot> {
  const page = target.page();
  await expect(target).toBeEnabled();
  await target.hover();
  await stopClock(page);
  await tickUntil(page, () => target.isEnabled());
  const box = await target.boundingBox();
  if (!box) throw new Error("The target isn't shown");
  const inset = Math.min(20, box.width / 2);
  const isOnLeft = box.x + box.width / 2 < (await page.evaluate(() => innerWidth / 2));
  return { x: isOnLeft ? box.x + inset : box.x + box.width - inset, y: box.y + box.height / 2 };
}

/** Taps `spot` as soon as `control` is there and enabled, and lets the clock run again. */
export async function tapOnceThere(control: Locator, spot: Spot) {
  const page = control.page();
  const isThere = (all: Element[], { x, y }: Spot) =>
    all.some(
      (element) => document.elementsFromPoint(x, y).includes(element) && !element.matches(":disabled"),
    );
  await tickUntil(page, () => control.evaluateAll(isThere, spot));
  await page.touchscreen.tap(spot.x, spot.y);
  await page.clock.resume();
}

/** Taps `target`, and taps the same spot again as soon as `next` is there. */
export async function doubleTap(target: Locator, next: Locator) {
  const spot = await aimAt(target);
  await target.page().touchscreen.tap(spot.x, spot.y);
  await tapOnceThere(next, spot);
}
