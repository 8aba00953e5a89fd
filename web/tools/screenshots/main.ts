import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { REPOSITORY } from "../../tests/support/daemon";
import { test } from "../../tests/support/fixtures";
import { Camera } from "./camera";
import { compose } from "./compose";
import { stage } from "./scene";

const FOLDER = join(REPOSITORY, "docs/screenshots");
const DESKTOP = { viewport: { width: 1200, height: 820 }, isMobile: false, hasTouch: false };

const shows = (text: string) => (page: Page) => page.getByText(text).first().waitFor();
/** A trial click waits until the button takes a tap. */
const canAllow = (page: Page) =>
  page.getByRole("button", { name: "Allow", exact: true }).click({ trial: true });

const highlighted = (page: Page) => page.locator(".changed-file:last-child [class*=hljs]").first().waitFor();

test("the README's pictures", async ({ browser, daemon, second }) => {
  mkdirSync(FOLDER, { recursive: true });
  const english = await stage(daemon, "en");
  const korean = await stage(second, "ko");

  const phone = await Camera.pair(browser, daemon, {});
  const koreanPhone = await Camera.pair(browser, second, { locale: "ko-KR" });
  const phones = [
    await phone.shoot("/", "light", shows("npm run migrate")),
    await phone.shoot(`/sessions/${english.editing}`, "dark", canAllow),
    await koreanPhone.shoot(`/sessions/${korean.finished}`, "light", shows("48개")),
    await phone.shoot(`/sessions/${english.finished}/changes`, "dark", highlighted),
  ];
  await compose(browser, join(FOLDER, "phones.webp"), phones, { width: 480, radius: 36 });

  const desktop = await Camera.pair(browser, daemon, DESKTOP);
  const panes = await desktop.shoot(`/sessions/${english.editing}`, "light", canAllow);
  await compose(browser, join(FOLDER, "desktop.webp"), [panes], { width: 1800, radius: 20 });
});
