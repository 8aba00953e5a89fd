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

  await phone.send("Thanks");
  await expect(phone.transcript.getByText("Thanks")).toBeInViewport();

  await page.goBack();
  await expect(field).toHaveValue("오류");
  await field.fill("(nowhere");
  await expect(page.getByText("Nothing found")).toBeVisible();
});

test("every paired computer is searched, and one that is away holds up nothing", async ({
  page,
  phone,
  daemon,
  second,
}) => {
  await daemon.session("Fix the cart here");
  await second.session("Fix the cart there");
  await phone.open();
  await phone.addComputer(second);
  await page.goto(`${daemon.url}/#/search`);
  const hits = page.getByRole("region", { name: "Results" }).getByRole("link");
  await page.getByRole("searchbox").fill("cart");
  await expect(hits).toHaveCount(2);

  await second.kill("SIGTERM");
  await page.getByRole("searchbox").fill("fix");
  await expect(page.getByRole("main").getByRole("alert")).toContainText("couldn't be searched");
  await expect(hits).toHaveText(/Fix the cart here/);
});
