import { en as homeEn } from "../../../src/features/home/i18n/en";
import { ko as homeKo } from "../../../src/features/home/i18n/ko";
import { en as terminalEn } from "../../../src/features/terminal/i18n/en";
import { ko as terminalKo } from "../../../src/features/terminal/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { pretendObstacle, test } from "../../support/terminal";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, words: terminalEn, home: homeEn, locale: "en-US", colorScheme: "light" },
  { t: ko, words: terminalKo, home: homeKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

test.slow();

for (const { t, words, home, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("a session in the agent's own terminal", async ({ page, phone, daemon, terminal }) => {
      const app = new Inspector(page, t, daemon.url);
      await phone.open();
      await app.check("the welcome", home.welcome.terminalDetail);
      const session = await terminal.open();
      await daemon.prompt(session, long("prompt"));
      await app.check("the list", t.session.inTerminal);
      await app.visit(`/sessions/${session}`, words.obstacles.starting.title);
      await app.open(t.session.inTerminal, words.options);
      await app.peek(t.handover.open, words.closes);

      await pretendObstacle(page, session, "draft");
      await app.open(words.sendAnyway.open, words.sendAnyway.losesDraft);
      await app.open(words.sendAnyway.confirmOverDraft, phone.messages);
      await app.open(t.session.settings, words.wayBack);
    });
  });
}
