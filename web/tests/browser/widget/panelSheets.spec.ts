import { stopClock } from "../../support/doubleTap";
import { expect } from "../../support/widget";
import { test } from "./panelSite";

test("a double click opens a sheet of the panel, which adds nothing to the page's history", async ({
  page,
  widget,
  site,
}) => {
  await page.clock.install();
  await page.goto(site);
  await widget.open();
  const entries = await page.evaluate(() => history.length);
  const sheet = widget.panel.getByRole("dialog");
  await widget.button("Settings").hover();
  const box = await widget.button("Settings").boundingBox();
  const click = () => page.mouse.click((box?.x ?? 0) + 10, (box?.y ?? 0) + 10);

  await stopClock(page);
  await click();
  await expect(sheet).toBeVisible();
  await click();
  await page.clock.resume();
  await widget.button("Close").click();
  await expect(sheet).toHaveCount(0);
  expect(await page.evaluate(() => history.length)).toBe(entries);
});
