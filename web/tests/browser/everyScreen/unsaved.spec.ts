import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { test } from "../../support/fixtures";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, locale: "en-US", colorScheme: "light" },
  { t: ko, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, locale, colorScheme } of LOOKS) {
  test.describe(`in ${locale}, ${colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ locale, colorScheme, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("a sheet that asks about its text", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      await phone.openSession("Chat");
      await app.press(t.session.settings);
      await app.press(t.manage.rename);
      await phone.sheet.getByRole("textbox").fill("A better name");
      await page.keyboard.press("Escape");
      await app.check("the question", t.unsavedSheet.question);
    });
  });
}
