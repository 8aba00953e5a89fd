import { expect, test } from "../support/fixtures";
import { ask, say, script, shell } from "../support/script";

test("an address that names an answered approval says so, and opens no other in its place", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await daemon.session(
    script("Ship", ask(shell("make")), ask(shell("make deploy")), say("Shipped")),
  );
  const first = await daemon.nextApproval();
  await daemon.allowNext();
  const second = await daemon.nextApproval();
  await phone.open(`/sessions/${session}/approvals/${first.id}`);
  await expect(page.getByRole("alert")).toHaveText(/That request no longer waits.*Allowed in the terminal/);
  await expect(phone.button(/1 waiting/)).toBeVisible();
  await expect(phone.approval).toHaveCount(0);

  await page.goto(`${daemon.url}/#/sessions/${session}/approvals/${second.id}`);
  await expect(phone.approval).toContainText("make deploy");
  await phone.button("Allow").tap();
  await expect(phone.messages.last()).toContainText("Shipped");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("offline an approval can't be answered, and says why", async ({ page, context, phone }) => {
  await phone.openSession(script("Ship", ask(shell("make")), say("Shipped")));
  await expect(phone.button("Allow")).toBeEnabled();
  await context.setOffline(true);
  await expect(phone.approval).toContainText("An answer is never queued");
  await expect(phone.approval.locator("button:enabled")).toHaveAccessibleName("Answer later");

  await context.setOffline(false);
  const answer = page.waitForRequest("**/v1/approvals/*");
  await phone.button("Always…").tap();
  await phone.button("For this session").tap();
  expect((await answer).postDataJSON()).toMatchObject({ remember: expect.any(String), revision: 0 });
  await expect(phone.messages.last()).toContainText("Shipped");
});
