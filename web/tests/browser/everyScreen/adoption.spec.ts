import { en as adoptionEn } from "../../../src/features/adoption/i18n/en";
import { ko as adoptionKo } from "../../../src/features/adoption/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { test } from "../../support/fixtures";
import { PlainAgent } from "../../support/plainAgent";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, words: adoptionEn, locale: "en-US", colorScheme: "light" },
  { t: ko, words: adoptionKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

test.slow();

for (const { t, words, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("adopting a conversation that another program has", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      const plain = new PlainAgent(daemon);
      const session = await plain.adoptAndRelease();
      await plain.open("own-1");

      await phone.open("/new");
      await app.open(words.open, words.lead);
      await app.open(/^own-1/, words.warnings.open);
      await app.open(words.confirm.open, words.stillOpen);

      await plain.close();
      await plain.open();
      await daemon.prompt(session, "From the phone");
      await app.visit(`/sessions/${session}`, words.held);
      await app.open(words.choose, words.reasons.may_be_open);
      await plain.close();
    });
  });
}
