import { expect, test } from "../support/fixtures";
import { type Step, say, script, update } from "../support/script";

test("a Korean word is found past empty pages, and opens its session far back at that entry", async ({
  page,
  phone,
  daemon,
}) => {
  const calls = Array.from(
    { length: 250 },
    (_, n): Step => update("tool_call", { toolCallId: `${n}`, title: `Step ${n}`, status: "completed" }),
  );
  // Said in two chunks, so that the prompt's script doesn't hold the word.
  const session = await daemon.session(script("Sign-in", say("로그인오"), say("류를 고쳤습니다"), ...calls));
  await daemon.logs(session, ({ type }) => type === "turn_ended");
  await phone.open("/search");
  const empty = { hits: [], next: Number.MAX_SAFE_INTEGER };
  await page.route("**/v1/search?*", (route) => route.fulfill({ json: empty }), { times: 2 });
  const field = page.getByRole("searchbox");
  await field.fill("오류");
  await expect(page.locator(".match")).toHaveText("오류");

  await page.getByRole("region", { name: "Results" }).getByRole("link").tap();
  const found = page.locator("[aria-current=location]");
  await expect(found).toHaveText("로그인오류를 고쳤습니다");
  await expect(found).toBeInViewport();

  await page.goBack();
  await expect(field).toHaveValue("오류");
  await field.fill("(nowhere");
  await expect(page.getByText("Nothing found")).toBeVisible();
});
