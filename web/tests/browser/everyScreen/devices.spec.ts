import { en as enWords } from "../../../src/features/devices/i18n/en";
import { ko as koWords } from "../../../src/features/devices/i18n/ko";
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

    test("renaming a device, and being revoked", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      await phone.openSession();
      await phone.field.fill(`${long("draft")}\n`.repeat(9));
      const [{ id }] = (await daemon.get("/devices")).devices;
      await daemon.cli("devices", "rename", id, long("Phone"));
      await app.visit("/devices", t.devices.thisDevice);
      await app.peek(words.rename(long("Phone")), page.getByRole("textbox"));

      await daemon.cli("devices", "revoke", id);
      await app.check("a revoked app", t.computers.revoked((await daemon.get("/daemon")).computer));
    });
  });
}
