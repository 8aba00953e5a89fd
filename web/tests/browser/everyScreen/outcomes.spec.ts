import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { test } from "../../support/fixtures";
import { ask, question, script, shell } from "../../support/script";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, locale: "en-US", colorScheme: "light" },
  { t: ko, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, locale, colorScheme } of LOOKS) {
  test.describe(`in ${locale}, ${colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ locale, colorScheme, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("a cancelled request, a refused form and the choice of project", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      const folder = join(daemon.root, long("project").slice(0, 100));
      mkdirSync(folder);
      const cancelled = await daemon.session(script("Build", ask(shell("make"))), "script", folder);
      const { id } = await daemon.nextApproval();
      await daemon.post(`/sessions/${cancelled}/cancel`);
      const fields = { code: { type: "string", pattern: long("code") }, notify: { type: "boolean" } };
      const asking = await daemon.session(script("Ask", question("Which?", fields)));
      await phone.open();
      await app.check("the choice of project", page.getByRole("combobox", { name: t.home.project }));
      await app.visit(`/sessions/${cancelled}/approvals/${id}`, t.answering.settled);
      await app.visit(`/sessions/${asking}`, t.question.clear);
      await page.getByRole("textbox", { name: "code" }).fill("x");
      await app.press(t.question.submit);
      await app.check("a refused field", page.getByRole("alert"));
    });
  });
}
