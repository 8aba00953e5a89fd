import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, script, shell } from "../support/script";

test.use({ locale: "ko-KR" });

test("a notice is in Korean, and quotes the agent as it wrote", async ({ page, phone }) => {
  await phone.openSession(script("로그인 오류", ask(shell("make")), ["stderr", "no memory"], ["exit", 1]));
  await expect(page.locator("html")).toHaveAttribute("lang", "ko");
  await expect(phone.heading("명령 실행")).toBeVisible();
  await phone.button("허용").tap();
  await expect(phone.transcript).toContainText("에서 허용함");
  await expect(page.locator(".callout")).toHaveText(
    "에이전트가 종료되었습니다“script” 에이전트가 종료되었습니다(exit status: 1).\nstderr의 마지막 내용:\nno memory",
  );

  await phone.link("뒤로").tap();
  await expect(page.getByRole("link", { name: /로그인 오류/ }).last()).toContainText(
    "“script” 에이전트가 종료되었습니다",
  );
});

test("a refusal is in Korean, with the cause inside it, and so is a broken config.toml", async ({
  page,
  phone,
  daemon,
}) => {
  await phone.open("/rules");
  await phone.button("규칙 추가").tap();
  await phone.sheet.getByRole("textbox").first().fill("cargo *");
  await phone.button("규칙 저장").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText(/^규칙이 잘못되었습니다: .*명령 하나의 앞부분/);

  daemon.configure("[limits]\nlive_agent = 1\n");
  await page.goto(daemon.url);
  await expect(page.getByRole("alert")).toContainText(
    "2번째 줄: `live_agent` 키는 알 수 없습니다. 혹시 `live_agents`인가요?",
  );
});

test("the demo is Korean throughout", async ({ page, phone, daemon }) => {
  daemon.configure("");
  await phone.open();
  await page.getByRole("button", { name: "데모 체험하기" }).tap();
  await expect(page.locator("header")).toContainText("데모(모델 없음)");
  await expect(page.getByText("데모 에이전트의 1번째 인사입니다.").first()).toBeVisible();
  await phone.button("허용").tap();
  await expect(phone.heading("명령 실행")).toBeVisible();
  await phone.button("허용").tap();
  await expect(phone.transcript).toContainText("명령을 실행했습니다");
  await phone.field.fill("ok");
  await phone.button("보내기").tap();
  await expect(phone.transcript).toContainText("메시지는 잘 받았지만");
});

test("the doctor's report is in Korean, around the daemon's evidence", async ({ phone, daemon }) => {
  daemon.configure(scriptAgent("noisy", "--start", "banner"));
  await phone.open("/new");
  await phone.button("에이전트 점검").tap();
  await expect(phone.sheet.getByRole("listitem").first()).toContainText(
    /^출력 형식주의에이전트가 표준 출력에.*Welcome.*해결 방법: Longleash는 문제없이/s,
  );
  await expect(phone.sheet).toContainText("절전 후 바로 이어 가기미지원절전하거나");

  daemon.configure('[agents.noisy]\ncommand = "no-such-agent"\n');
  await phone.button("다시 점검").tap();
  await expect(phone.sheet.getByRole("listitem").first()).toContainText(
    /no-such-agent.*데몬의 PATH.*프로그램을 설치하거나/s,
  );
});

test("a verdict, its rule and an undo are worded in Korean", async ({ page, phone, daemon, project }) => {
  project.init({ "a.txt": "old\n" });
  const session = await phone.openSession(script("테스트", ask(shell("cargo test"))));
  await expect(page.getByRole("note")).toContainText("cargo test에 해당하는 규칙이 없어");
  await phone.button("항상…").tap();
  await expect(page.getByRole("listitem")).toHaveText("cargo test(으)로 시작하는 명령 실행 허용");
  await phone.button("항상").tap();
  await expect(phone.announcement).toContainText("규칙을 완화했습니다");

  await daemon.reaches(session, "idle");
  await project.turn(session, "수정", { "a.txt": "new\n" });
  await phone.link("파일 1개 +1 −1").tap();
  await phone.button("작업 되돌리기").tap();
  await phone.button("파일 1개 되돌리기").tap();
  await expect(phone.transcript).toContainText("파일 1개를 되돌림");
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

  test("nor does a completion, a tap on Send, or Enter in a one-line field", async ({
    page,
    phone,
    daemon,
    project,
  }) => {
    project.init({ "문서.md": "" });
    const session = await phone.openSession();
    const ime = await page.context().newCDPSession(page);
    const compose = (text: string) =>
      ime.send("Input.imeSetComposition", { text, selectionStart: 1, selectionEnd: 1 });
    const enter = (windowsVirtualKeyCode: number) =>
      ime.send("Input.dispatchKeyEvent", {
        type: "keyDown",
        key: "Enter",
        text: "\r",
        windowsVirtualKeyCode,
      });

    await phone.field.fill("@");
    await compose("문");
    await page.getByRole("option", { name: "@문서.md" }).click();
    await page.keyboard.insertText("읽");
    await compose("어");
    await phone.button("보내기").click();
    await expect(phone.messages).toHaveText("ok");
    await expect(phone.field).toHaveValue("");
    expect(await daemon.prompts(session)).toMatchObject([{ text: "@문서.md 읽어" }]);

    await phone.button("세션 설정").click();
    await phone.button("이름 변경").click();
    await page.getByLabel("세션 제목").fill("제");
    await compose("모");
    await enter(229);
    await ime.send("Input.insertText", { text: "목" });
    await enter(13);
    await expect(phone.heading("제목")).toBeVisible();
  });
});
