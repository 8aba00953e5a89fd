import { rmSync } from "node:fs";
import { join } from "node:path";
import { en as leashEn } from "../../src/features/leash/i18n/en";
import { ko as leashKo } from "../../src/features/leash/i18n/ko";
import { en as projectsEn } from "../../src/features/projects/i18n/en";
import { ko as projectsKo } from "../../src/features/projects/i18n/ko";
import { en } from "../../src/ui/i18n/en";
import { ko } from "../../src/ui/i18n/ko";
import { long } from "../browser/everyScreen/awkward";
import { Inspector } from "../browser/everyScreen/inspector";
import { setProject } from "../support/jobs";
import { Project } from "../support/project";
import { fencedSession, runIn, test } from "./fixtures";

const LOOKS = [
  { t: en, words: leashEn, projects: projectsEn, locale: "en-US", colorScheme: "light" },
  { t: ko, words: leashKo, projects: projectsKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

test.slow();

for (const { t, words, projects, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("the long leash", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      const line = new RegExp(`^${t.session.longLeash} · `);
      new Project(daemon, daemon.root).write({ [long("data")]: "", ".netrc": "", [`${long("out")}/a`]: "" });
      await setProject(daemon, { write: [`~/${long("out")}`], ports: [5432] });
      const session = await fencedSession(daemon);
      await runIn(daemon, session, `cat ~/.netrc ~/${long("data")}`);

      await phone.open();
      await app.check("the list", t.session.longLeash);
      await app.visit("/new", words.switchDetail);
      await app.visit(`/sessions/${session}`, app.button(words.blocked.review));
      await app.open(line, words.blocked.inferred);
      await app.open(new RegExp(`^${words.blocked.widen}`), words.widen.kinds.read.risk);
      await app.press(t.back);
      await app.open(words.allowed.change, projects.openings.title);
      await app.press(t.close);
      await page.getByRole("region", { name: words.allowed.title }).getByRole("button").first().click();
      await app.check("a whole list", page.locator(".allowed .disclosure-body"));
      await app.close();

      const command = `curl -sSf https://${long("h").toLowerCase()}.invalid/`;
      await daemon.post(`/sessions/${session}/jobs`, { kind: "command", command });
      await app.check("a host's approval", t.connection.holdsForJob);
      await app.press(t.approval.deny);

      await app.press(line);
      await app.open(words.change.short.action, words.change.short.warning);
      await app.open(words.change.short.confirm, page.locator(".turn-end"));
      await app.press(t.session.settings);
      await app.open(words.names.short, words.lead.short);
      await app.open(words.change.long.action, words.change.long.effect);
      rmSync(join(daemon.env.PATH, "bwrap"));
      await app.open(words.change.long.confirm, words.noFence.detail);
    });
  });
}
