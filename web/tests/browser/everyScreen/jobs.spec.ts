import { en as jobsEn } from "../../../src/features/jobs/i18n/en";
import { ko as jobsKo } from "../../../src/features/jobs/i18n/ko";
import { en as projectsEn } from "../../../src/features/projects/i18n/en";
import { ko as projectsKo } from "../../../src/features/projects/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { expect, test } from "../../support/fixtures";
import { setProject, worktreeSession } from "../../support/jobs";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, jobs: jobsEn, projects: projectsEn, locale: "en-US", colorScheme: "light" },
  { t: ko, jobs: jobsKo, projects: projectsKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

const FAILING = `echo ${long("output")}; false`;

// Each test checks a dozen screens.
test.slow();

for (const { t, jobs, projects, locale, colorScheme } of LOOKS) {
  test.describe(`in ${locale}, ${colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ locale, colorScheme, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("a project's settings and its jobs", async ({ page, phone, daemon, project }) => {
      const app = new Inspector(page, t, daemon.url);
      project.init({ "go.mod": "", ".gitignore": ".env", ".env": "" });
      await daemon.session();
      await phone.open();
      await app.visit("/projects", projects.none);
      await app.peek(projects.add, projects.next);
      await page.goto(`${daemon.url}/#/new`);
      await page.getByRole("switch").first().click();
      await app.peek(t.newSession.start, projects.offer.accept);

      await setProject(daemon, { setup: FAILING, check: FAILING });
      await app.visit("/projects", projects.setup.label);
      await app.open(/^shop/, projects.useSuggested);
      await app.peek(projects.remove, projects.removeDetail);

      const session = await worktreeSession(daemon);
      await app.visit("/", jobs.setup.states.failed);
      await app.visit(`/sessions/${session}`, page.getByRole("region", { name: jobs.output.label }));
      await app.press(jobs.setup.skip);
      await app.press(jobs.check.run);
      await app.check("a failed check", jobs.send.action);
      await app.peek(jobs.check.states.failed, jobs.exitCode(1));
      await app.open(t.session.settings, jobs.command.title);
      await app.press(jobs.command.title);
      await phone.sheet.getByRole("textbox").fill(FAILING);
      await app.peek(jobs.command.run, jobs.exitCode(1));
      await app.press(new RegExp(`^${jobs.kinds.command} `));
      await app.check("a job's entry", jobs.exitCode(1));
      await app.visit(`/sessions/${session}/audit`, jobs.audit.bySettings);
      await app.visit("/", jobs.check.states.failed);
      expect(await phone.overflowing()).toEqual([]);
    });
  });
}
