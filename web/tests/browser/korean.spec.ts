import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, script, shell } from "../support/script";

test.use({ locale: "ko-KR" });

test("the app speaks Korean, and keeps the daemon's words as detail", async ({ page, phone }) => {
  await phone.openSession(script("로그인 오류", ask(shell("make")), ["stderr", "no memory"], ["exit", 1]));
  await expect(page.locator("html")).toHaveAttribute("lang", "ko");
  await expect(phone.heading("명령 실행")).toBeVisible();
  await phone.button("허용").tap();
  await expect(phone.transcript).toContainText("에서 허용함");
  await expect(page.locator(".callout")).toContainText(/에이전트가 종료되었습니다.*no memory/s);
});

test("the doctor's report is in Korean, around the daemon's evidence", async ({ phone, daemon }) => {
  daemon.configure(scriptAgent("noisy", "--start", "banner"));
  await phone.open("/new");
  await phone.button("에이전트 점검").tap();
  await expect(phone.sheet.getByRole("listitem").first()).toContainText(
    /^출력 형식주의.*Welcome.*해결 방법/s,
  );
  await expect(phone.sheet).toContainText("절전 후 바로 이어 가기미지원");
});

test.describe("with a keyboard", () => {
  test.use({ isMobile: false, hasTouch: false, viewport: { width: 1280, height: 800 } });

  test("Enter in mid-composition neither cuts nor doubles the last syllable", async ({
    page,
    phone,
    daemon,
  }) => {
    const session = await phone.openSession();
    const ime = await page.context().newCDPSession(page);
    const enter = (windowsVirtualKeyCode: number) =>
      ime.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode });

    await phone.field.fill("안");
    await ime.send("Input.imeSetComposition", { text: "녀", selectionStart: 1, selectionEnd: 1 });
    await enter(13);
    await ime.send("Input.insertText", { text: "녕" });
    // Safari's Enter comes after the composition has ended.
    await enter(229);
    await page.keyboard.insertText("!");
    await page.keyboard.press("Enter");

    await expect(phone.messages).toHaveText("ok");
    await expect(phone.field).toHaveValue("");
    expect(await daemon.prompts(session)).toMatchObject([{ text: "안녕!" }]);
  });
});
