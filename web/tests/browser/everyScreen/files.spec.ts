import { readFileSync } from "node:fs";
import { join } from "node:path";
import { en as changesEn } from "../../../src/features/changes/i18n/en";
import { ko as changesKo } from "../../../src/features/changes/i18n/ko";
import { en as filesEn } from "../../../src/features/files/i18n/en";
import { ko as filesKo } from "../../../src/features/files/i18n/ko";
import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { REPOSITORY } from "../../support/daemon";
import { test } from "../../support/fixtures";
import { say, script } from "../../support/script";
import { long } from "./awkward";
import { Inspector } from "./inspector";

const LOOKS = [
  { t: en, changes: changesEn, files: filesEn, locale: "en-US", colorScheme: "light" },
  { t: ko, changes: changesKo, files: filesKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, changes, files, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme}, nothing overflows and axe finds no serious fault:`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });

    test("the branch and the file viewer", async ({ page, phone, daemon, project }) => {
      test.slow();
      const app = new Inspector(page, t, daemon.url);
      const code = `${long("folder")}/${long("file")}.ts`;
      project.init({ ".env": "", "icon.png": readFileSync(join(REPOSITORY, "web/public/icon-512.png")) });
      project.git("switch", "--quiet", "--create", long("branch"));
      project.write({ [code]: `// A comment\nconst ${long("name")} = "text" + 1;\n` });
      const session = await daemon.session(
        script("Go", say(`See \`${code}:2\`, \`.env\`, \`icon.png\` and \`no/icon.png\`.`)),
      );
      await phone.open();

      await app.visit(`/sessions/${session}`, app.button(".env"));
      await app.peek(`${code}:2`, page.locator(".hljs-keyword"));
      await app.peek(".env", files.refused.secret_file.title);
      await app.peek("icon.png", page.locator(".viewed-picture"));
      await app.peek("no/icon.png", page.locator("dialog .row"));
      await app.visit(`/sessions/${session}/branch`, changes.openFile);
      await app.peek(t.changes.browse, "icon.png");
    });
  });
}
