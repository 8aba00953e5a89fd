import { en } from "../../../src/ui/i18n/en";
import { ko } from "../../../src/ui/i18n/ko";
import { en as panelEn } from "../../../src/widget/panel/i18n/en";
import { ko as panelKo } from "../../../src/widget/panel/i18n/ko";
import { until } from "../../support/daemon";
import { ask, edit, script } from "../../support/script";
import { expect } from "../../support/widget";
import { ASK_TO_RUN, QUESTION } from "../everyScreen/awkward";
import { Inspector } from "../everyScreen/inspector";
import { test } from "./panelSite";

const LOOKS = [
  { t: en, words: panelEn, locale: "en-US", colorScheme: "light" },
  { t: ko, words: panelKo, locale: "ko-KR", colorScheme: "dark" },
] as const;

for (const { t, words, ...look } of LOOKS) {
  test.describe(`in ${look.locale}, ${look.colorScheme},`, () => {
    test.use(look);

    test("nothing in the panel overflows and axe finds no serious fault", async ({
      page,
      widget,
      site,
      daemon,
      project,
    }) => {
      test.slow();
      project.init({ "style.css": "a { color: red }\n" });
      await page.goto(site);
      await widget.launcher.click();
      const frame = await until("the panel", () => page.frame({ url: /\/widget\/panel/ }));
      const panel = new Inspector(frame, t, daemon.url);
      await panel.check("the code", words.knock.lead);
      await daemon.cli("widget", "allow", await frame.locator("output").innerText());
      await panel.check("no messages", words.invitation);

      await page.evaluate(() => console.error("No price"));
      await panel.press(words.pick);
      await expect(widget.layer.getByText(words.pickHint)).toBeVisible();
      await page.locator("#buy").click();
      await panel.open(/src\/Buy.svelte:12/, frame.getByText('"Buy now"'));

      const change = edit(project.path("style.css"), "a { color: red }\n", "a { color: green }\n");
      await frame.getByRole("textbox").fill(script("Make this green", ask(change), ASK_TO_RUN, QUESTION));
      await panel.open(
        t.composer.send,
        frame.getByRole("button", { name: t.approval.allow, disabled: false }),
      );
      await panel.open(t.approval.allow, frame.getByRole("link", { name: t.widget.reviewOutside }));
      await panel.open(
        t.approval.deny,
        frame.getByRole("button", { name: t.question.submit, disabled: false }),
      );
      await panel.press(t.question.decline);

      const [{ id }] = (await daemon.get("/sessions")).sessions;
      await project.turn(id, "Go on", { "style.css": "a { color: green }\n" });
      await panel.check("a transcript", t.changes.files(1));
      await panel.peek(new RegExp(`^${t.changes.files(1)}`), frame.getByRole("insertion"));
      await panel.peek(words.phone.title, words.phone.setUp);
      await panel.open(t.settings.title, words.cannotStart);
      await frame.getByRole("radio", { name: /^SDK/ }).check();
      await panel.check("a provider that can't start", frame.getByRole("dialog").getByRole("alert"));
    });
  });
}
