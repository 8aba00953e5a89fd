import type { Daemon } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import type { Phone } from "../support/phone";
import { hang, quota, say, script } from "../support/script";
import { RESET, RESET_IN_SEOUL } from "../support/times";

test.use({ timezoneId: "Asia/Seoul" });

/** `RESET`, as it is typed in Seoul. */
const TYPED = `${RESET.toISOString().slice(0, 10)}T15:00`;
const HOUR_MS = 3_600_000;

async function sendLater(phone: Phone, text: string) {
  await phone.field.fill(text);
  await phone.button("Send later").tap();
  await phone.page.getByLabel("Another date and time").fill(TYPED);
  await phone.button("Schedule").tap();
  await expect(phone.field).toHaveValue("");
}

const times = async (daemon: Daemon, session: string) =>
  (await daemon.queue(session)).map(({ notBefore }) => Date.parse(`${notBefore}`));

test("a message waits for its time in the phone's zone, and holds up nothing", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await sendLater(phone, "Run the nightly");
  await expect(phone.queue).toContainText(`Run the nightly${RESET_IN_SEOUL.en}`);
  expect(await times(daemon, session)).toEqual([RESET.getTime()]);

  await phone.send("Hello");
  await expect(phone.messages).toHaveText("ok");
  await expect(phone.status).toHaveText("Idle");
  await expect(phone.button(/^Cancel/)).toHaveCount(0);
  await phone.link("Back").tap();
  await expect(page.getByRole("region", { name: "Recent" })).toContainText(
    `Scheduled for ${RESET_IN_SEOUL.en}`,
  );
});

test("a time that has passed is refused, and the limit's reset is offered", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession(script("Work", quota("five_hour", 0.5, RESET), say("Begun"), hang));
  await expect(phone.messages).toHaveText("Begun");
  await phone.field.fill("Then the rest");
  await phone.button("Interrupt").tap();
  await phone.button("Send later").tap();
  for (const typed of ["2020-01-01T00:00", ""]) {
    await page.getByLabel("Another date and time").fill(typed);
    await phone.button("Schedule").tap();
    await expect(phone.sheet.getByRole("alert")).toContainText("still to come");
  }
  await phone.button(/^When the limit resets/).tap();
  await expect.poll(() => times(daemon, session)).toEqual([RESET.getTime()]);
  expect(await daemon.queue(session)).toMatchObject([{ text: "Then the rest", delivery: "queue" }]);
});

test("a delayed message is rescheduled, edited, sent now or removed", async ({ page, phone, daemon }) => {
  const session = await phone.openSession();
  await sendLater(phone, "Dploy");
  await sendLater(phone, "Never mind");
  await expect(phone.queue).toContainText("2 scheduled");
  await phone.button("Edit queue").tap();
  await phone.button("Remove").last().tap();
  await expect(phone.sheet.getByRole("listitem")).toHaveCount(1);

  const before = Date.now();
  await phone.button("Change the time").tap();
  await expect(page.getByLabel("Another date and time")).toHaveValue(TYPED);
  await phone.button(/^In 4 hours/).tap();
  await phone.button("Edit").tap();
  await page.getByLabel("Queued message").fill("Deploy");
  await phone.button("Save").tap();
  await expect(phone.sheet.getByRole("listitem")).toContainText("Deploy");
  const [time] = await times(daemon, session);
  expect(time).toBeGreaterThanOrEqual(before + 4 * HOUR_MS);
  expect(time).toBeLessThanOrEqual(Date.now() + 4 * HOUR_MS);

  await phone.button("Send now").tap();
  await expect(phone.messages).toHaveText("ok");
  await expect(phone.transcript.locator(".prompt")).toHaveText("Deploy");
});

test("a delayed message keeps its time in the outbox, through a reload and an edit", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  const outbox = page.getByRole("list", { name: "Outbox" });
  await page.route("**/prompts", (route) => route.abort());
  await sendLater(phone, "Dploy");
  await page.reload();
  await expect(outbox).toContainText(`Scheduled for ${RESET_IN_SEOUL.en}Sends once connected`);

  await phone.button("Edit").tap();
  await expect(phone.button("Don't schedule")).toBeVisible();
  await phone.send("Deploy");
  await page.unroute("**/prompts");
  await expect(phone.queue).toContainText("Deploy");
  expect(await times(daemon, session)).toEqual([RESET.getTime()]);
});
