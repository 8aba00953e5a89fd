import { en as enWords } from "../../../src/features/leftovers/i18n/en";
import { ko as koWords } from "../../../src/features/leftovers/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { test } from "../../support/fixtures";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, words: enWords, locale: "en-US", colorScheme: "light" },
  { t: ko, words: koWords, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, words, locale, colorScheme } of LOOKS) {
  test.describe(`in ${locale}, ${colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ locale, colorScheme, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("what was not sent in a deleted session", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      const session = await phone.openSession();
      await phone.field.fill(`${long("draft")}\n`.repeat(9));
      const file = { name: `${long("log")}.txt`, mimeType: "text/plain", buffer: Buffer.from("x") };
      await page.locator("input[type=file]").setInputFiles(file);
      await daemon.request("DELETE", `/sessions/${session}`);
      await app.check("the deleted session", words.title);
      await app.visit("/", words.title);
      await app.press(words.discard);
      await app.check("discarding", words.confirmDiscard);
      await app.press(words.reuse);
      await app.check("a new session with a file", page.getByRole("list", { name: t.attachments.label }));
    });
  });
}
