import { expect, test } from "../support/fixtures";
import { say, script } from "../support/script";

test("emphasis before a Korean particle shows no asterisks, in a transcript or a snippet", async ({
  page,
  phone,
  daemon,
}) => {
  const steps = [say("## **결제(PG)*"), say('*는 [이제](https://example.com) **"장바구니"**를 씁니다')];
  await phone.openSession(script("Pay", ...steps));
  await expect(phone.messages.locator("strong")).toHaveText(["결제(PG)", '"장바구니"']);
  await expect(phone.status).toHaveText("Idle");

  const read = '결제(PG)는 이제 "장바구니"를 씁니다';
  await phone.link("Back").tap();
  await expect(phone.link(/^Pay/)).toContainText(read);
  await phone.link("Search").tap();
  await page.getByRole("searchbox").fill("결제(PG)는");
  await expect(page.locator(".snippet")).toHaveText(read);
  expect(await daemon.cli("search", "결제(PG)는")).toContain(read);
});
