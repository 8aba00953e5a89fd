import { en as compareEn } from "../../../src/features/compare/i18n/en";
import { ko as compareKo } from "../../../src/features/compare/i18n/ko";
import { en as removalEn } from "../../../src/features/removal/i18n/en";
import { ko as removalKo } from "../../../src/features/removal/i18n/ko";
import { en as shipEn } from "../../../src/features/ship/i18n/en";
import { ko as shipKo } from "../../../src/features/ship/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { scriptAgent } from "../../support/daemon";
import { test } from "../../support/fixtures";
import { script } from "../../support/script";
import { finishedTask, initForShipping, setCheck } from "../../support/shipping";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, ship: shipEn, compare: compareEn, removal: removalEn, locale: "en-US", colorScheme: "light" },
  { t: ko, ship: shipKo, compare: compareKo, removal: removalKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

const FILE = `${long("file")}.txt`;
const MODEL = long("model");

test.slow();
test.use({ config: scriptAgent("other", "--models", MODEL) });
test.beforeEach(({ project, daemon }) => {
  initForShipping(project, { [FILE]: "old\n" });
  setCheck(daemon, project, `echo ${long("Output")}; false`);
});

for (const { t, ship, compare, removal, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("shipping", async ({ page, phone, daemon, project }) => {
      const app = new Inspector(page, t, daemon.url);
      project.git("branch", "--move", long("base"));
      const { id } = await finishedTask(daemon, project, `echo new > ${FILE}; : > .env`, long("branch"));
      project.commit({ [FILE]: "other\n" });
      await daemon.logs(id, (event) => event.type === "job_ended");
      await phone.open();
      await app.visit(`/sessions/${id}`, app.button(ship.title));
      await app.open(ship.title, ship.cautions.secret);
      await app.open(ship.actions.merge, ship.resolve);
      await app.press(t.back);
      await app.open(ship.actions.push, ship.run);
      await app.close();

      project.git("reset", "--quiet", "--hard", "HEAD~");
      await app.press(ship.title);
      await app.open(ship.squashed, ship.squashDetail);
      await app.open(ship.actions.merge, long("Output"));
      await app.open(ship.anyway.merge, app.button(ship.cleanUp));
      await app.open(ship.cleanUp, removal.lost);
      await app.close();
      await app.check("the transcript", app.button(ship.finish));
      await app.visit("/", page.locator(".row .term"));
    });

    test("comparing", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      const { id, attempts } = await daemon.post("/comparisons", {
        cwd: daemon.work,
        prompt: script(long("Title"), ["sh", `echo new > ${FILE}`], ["say", long("Answer")]),
        attempts: ["script", "other", "script", "other"].map((agent) => ({ agent })),
      });
      for (const { session } of attempts)
        await daemon.logs(session.id, (event) => event.type === "job_ended");
      await phone.open();
      await app.visit("/compare", compare.form.lead);
      await app.open(compare.form.add, app.button(compare.form.remove(3)));
      await app.visit(`/compare/${id}`, page.locator(".patch"));
      await app.peek(compare.keep, compare.lost);
      await app.visit(`/sessions/${attempts[0].session.id}`, phone.link(ship.compare));
      await app.visit("/compare/gone", compare.ended);
    });
  });
}
