import { en as startEn } from "../../../src/features/newSession/i18n/en";
import { ko as startKo } from "../../../src/features/newSession/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { scriptAgent } from "../../support/daemon";
import { test } from "../../support/fixtures";
import { FILE, long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, words: startEn, locale: "en-US", colorScheme: "light" },
  { t: ko, words: startKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

test.slow();
test.use({ config: scriptAgent("chooser", "--models", "small", long("model")) });

for (const { t, words, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("starting in a worktree, and moving to one", async ({ page, phone, daemon, project }) => {
      const app = new Inspector(page, t, daemon.url);
      project.init({ [FILE]: "old\n" });
      project.git("branch", long("base"));
      project.write({ "mine.txt": "mine" });
      const session = await daemon.session(undefined, "chooser");
      await project.turn(session, long("Title"), { [FILE]: "new\n" });

      await phone.open("/new");
      await page.getByLabel(words.options.model, { exact: true }).selectOption(long("model"));
      await page.getByRole("switch").first().check();
      await app.open(words.branch.summary("", "main"), words.branch.baseDetail);
      await page.getByLabel(words.branch.name).fill(long("base"));
      await page.getByLabel(words.branch.base, { exact: true }).selectOption(long("base"));
      await app.press(words.branch.done);
      await app.open(t.newSession.start, page.getByText(words.refusals.branch_exists));

      await app.visit(`/sessions/${session}`, app.button(t.session.settings));
      await app.press(t.session.settings);
      await app.peek(words.move.open, words.move.legend);
    });
  });
}
