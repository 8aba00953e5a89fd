import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { test } from "../../support/fixtures";
import { ask, edit, script } from "../../support/script";
import { CODE, FILE, long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, locale: "en-US", colorScheme: "light" },
  { t: ko, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, locale, colorScheme } of LOOKS) {
  test.describe(`in ${locale}, ${colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ locale, colorScheme, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("the offers for edits and for an MCP tool", async ({ page, phone, daemon }) => {
      const app = new Inspector(page, t, daemon.url);
      const tool = { kind: "other", title: `mcp__github__${long("tool")}` };
      const session = await daemon.session(script("Edit", ask(edit(FILE, "old\n", CODE)), ask(tool)));
      await phone.open();
      await app.visit(`/sessions/${session}`, t.approval.allEdits);
      await app.press(t.approval.allEdits);
      await app.check("a tool's approval", page.getByRole("note").getByText("github/"));
      await app.press(t.approval.remember);
      await app.check("a tool's rule", t.approval.forSession);
    });
  });
}
