import type { Page } from "@playwright/test";
import type { Daemon } from "../support/daemon";
import { expect } from "../support/fixtures";
import type { Phone } from "../support/phone";
import { type PushService, test } from "../support/pushService";
import { ask, reachLimit, script, shell } from "../support/script";
import { RESET, RESET_IN_SEOUL } from "../support/times";
import { Tray } from "../support/tray";

test.use({ serviceWorkers: "allow" });

async function flip(page: Page, name: string) {
  const saved = page.waitForResponse((response) => response.request().method() === "PUT");
  await page.getByRole("switch", { name }).tap();
  expect((await saved).status()).toBe(204);
}

async function turnOn(phone: Phone) {
  await phone.open("/settings");
  await flip(phone.page, "Notify this device");
}

/** Has an agent ask to run a command, and delivers the push that this causes. */
async function asked(page: Page, daemon: Daemon, service: PushService, command: string) {
  const session = await daemon.session(script("Build", ask(shell(command))));
  const push = await service.next("approval");
  const tray = new Tray(page, push.longleash.device);
  await tray.deliver(push);
  return { session, push, tray };
}

const resolved = (daemon: Daemon, session: string) =>
  daemon.logs(session, (event) => event.type === "approval_resolved");

test("from a notification to an answered approval is two taps, with the app open or closed", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  await turnOn(phone);
  const warm = await asked(page, daemon, service, "make warm");
  expect(await warm.tray.shown()).toEqual([
    { title: warm.push.notification.title, body: expect.stringContaining("make warm"), actions: ["Deny"] },
  ]);
  expect(await warm.tray.tap()).toBeUndefined();
  await phone.button("Allow").tap();
  expect(await resolved(daemon, warm.session)).toMatchObject({ decision: "allow" });

  await page.goto("about:blank");
  const cold = await asked(page, daemon, service, "make cold");
  expect(await cold.tray.tap()).toBe(cold.push.notification.navigate);
  await page.goto(cold.push.notification.navigate);
  await phone.button("Allow").tap();
  expect(await resolved(daemon, cold.session)).toMatchObject({ decision: "allow" });
});

test("an answered notification is closed only after another has finished appearing", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  await turnOn(phone);
  await phone.link("Back").tap();
  const { tray } = await asked(page, daemon, service, "make first");
  const first = await daemon.nextApproval();
  await daemon.session(script("Build", ask(shell("make second"))));

  const listings = await tray.deliverSlowly(await service.next("approval"), async () => {
    await expect(phone.heading("2 waiting")).toBeVisible();
    await daemon.post(`/approvals/${first.id}`, { decision: "allow" });
    await expect(phone.heading("1 waiting")).toBeVisible();
  });
  expect(listings).toEqual({ page: 0, worker: 0 });
  await expect.poll(() => tray.shown()).toMatchObject([{ body: expect.stringContaining("make second") }]);
});

test("with the app closed, a push that says nothing waits closes the approvals before it", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  await turnOn(phone);
  await page.goto("about:blank");
  const { tray } = await asked(page, daemon, service, "make");
  await daemon.allowNext();
  const finished = await service.next("finished");
  await tray.deliver(finished);
  await expect.poll(() => tray.shown()).toMatchObject([{ title: finished.notification.title }]);
});

test("a gate's ask from outside any session opens from its notification", async ({
  page,
  phone,
  service,
  gateway,
}) => {
  await turnOn(phone);
  gateway.list("files", `[push]\nservices = ["${service.url}"]`);
  const answer = (await gateway.caller("files"))("wipe");
  const push = await service.next("approval");
  const tray = new Tray(page, push.longleash.device);
  await tray.deliver(push);

  await page.goto("about:blank");
  expect(await tray.tap()).toBe(push.notification.navigate);
  await page.goto(push.notification.navigate);
  await phone.button("Allow").tap();
  expect(await answer).toBe("wipe {}");
});

test("Deny answers from the notification, and so does Allow once it is turned on", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  await turnOn(phone);
  const denied = await asked(page, daemon, service, "make clean");
  await denied.tray.tap("deny");
  expect(await resolved(daemon, denied.session)).toMatchObject({ decision: "deny" });

  await flip(page, "Allow button");
  await page.goto("about:blank");
  const { tray, session, push } = await asked(page, daemon, service, "make all");
  expect(await tray.shown()).toMatchObject([{ actions: ["Deny", "Allow"] }]);

  await tray.deliver(JSON.stringify(push).replaceAll("make all", "make other"));
  await tray.tap("allow");
  expect(await tray.shown()).toMatchObject([{ title: "Your answer wasn't used" }]);
  expect(await daemon.approvals()).toHaveLength(1);

  await tray.tap();
  await tray.deliver(push);
  await tray.tap("allow");
  expect(await resolved(daemon, session)).toMatchObject({ decision: "allow" });

  await tray.deliver(push);
  await tray.tap("deny");
  expect(await tray.shown()).toMatchObject([{ body: expect.stringMatching(/^Allowed by Chrome/) }]);
});

test("a failed answer and an unreadable push each show a notification", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  await turnOn(phone);
  await page.goto("about:blank");
  const { tray } = await asked(page, daemon, service, "make");
  await daemon.kill("SIGKILL");
  await tray.tap("deny");
  expect(await tray.shown()).toMatchObject([{ title: "Your answer didn't get through" }]);

  await tray.tap();
  await tray.deliver("not JSON");
  expect(await tray.shown()).toMatchObject([{ title: "Longleash" }]);
});

test("each of two computers pushes, the badge adds them up, and an answer closes its notification", async ({
  page,
  phone,
  daemon,
  second,
  service,
}) => {
  await turnOn(phone);
  await phone.addComputer(second);
  await phone.link("Settings").tap();
  await expect(page.getByText("Ready", { exact: true })).toHaveCount(2);
  await page.goto("about:blank");

  const near = await asked(page, daemon, service, "make near");
  const far = await asked(page, second, service, "make far");
  const badge = await far.tray.watchBadge();
  await far.tray.deliver(far.push);
  await expect.poll(badge).toContain(2);

  await daemon.allowNext();
  await page.goto(far.push.notification.navigate);
  await expect(phone.approval).toContainText("make far");
  await expect.poll(() => near.tray.shown()).toEqual([]);
  expect(await far.tray.shown()).toHaveLength(1);
  await phone.button("Allow").tap();
  await expect.poll(() => far.tray.shown()).toEqual([]);
});

test.describe("at a usage limit", () => {
  async function limited(phone: Phone, daemon: Daemon, service: PushService) {
    await turnOn(phone);
    await phone.page.goto("about:blank");
    const session = await daemon.session(script("Migrate", ...reachLimit(RESET)));
    const push = await service.next("usage_limit");
    const tray = new Tray(phone.page, push.longleash.device);
    await tray.deliver(push);
    return { session, push, tray };
  }

  test.use({ timezoneId: "Asia/Seoul" });

  test("the notification gives the reset in the reader's zone and language, and its button continues then", async ({
    phone,
    daemon,
    service,
  }) => {
    const { session, push, tray } = await limited(phone, daemon, service);
    expect(await tray.shown()).toMatchObject([
      { body: `The limit resets at ${RESET_IN_SEOUL.en}.`, actions: [`Continue at ${RESET_IN_SEOUL.en}`] },
    ]);
    await tray.deliver(JSON.stringify(push).replace('"lang":"en"', '"lang":"ko"'));
    expect(await tray.shown()).toMatchObject([{ actions: [`${RESET_IN_SEOUL.ko}에 계속`] }]);

    await tray.tap("resume");
    const [queued] = await daemon.queue(session);
    expect(new Date(`${queued?.notBefore}`)).toEqual(RESET);
    expect(await tray.shown()).toEqual([]);
  });

  test("a tap opens the offer, and a notification that is out of date starts nothing", async ({
    page,
    phone,
    daemon,
    service,
  }) => {
    const { session, push, tray } = await limited(phone, daemon, service);
    expect(await tray.tap()).toBe(push.notification.navigate);
    await tray.deliver(push);
    await page.goto(push.notification.navigate);
    await expect(phone.button(`Continue at ${RESET_IN_SEOUL.en}`)).toBeVisible();
    await phone.button("Dismiss").tap();
    await expect.poll(() => tray.shown()).toEqual([]);

    await page.goto("about:blank");
    await tray.deliver(push);
    await tray.tap("resume");
    expect(await tray.shown()).toMatchObject([{ title: "The session wasn't set to continue" }]);
    expect(await daemon.prompts(session)).toHaveLength(1);
  });
});

test("a subscription that its service dropped is made afresh, or else the switch goes off", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  const subscribed = async (cause: () => Promise<unknown>): Promise<string> => {
    const saved = page.waitForResponse((response) => response.request().method() === "PUT");
    await cause();
    return (await saved).request().postDataJSON().endpoint;
  };
  const finishTurn = () => daemon.session("Hello");
  const dropped = async (count: number) =>
    expect.poll(() => daemon.log.match(/410 Gone/g)).toHaveLength(count);
  const toggle = page.getByRole("switch", { name: "Notify this device" });

  // With the app closed.
  service.expired.add(await subscribed(() => turnOn(phone)));
  await page.goto("about:blank");
  await finishTurn();
  await dropped(1);
  const renewed = await subscribed(() => page.goto(`${daemon.url}/#/settings`));
  expect(service.expired).not.toContain(renewed);

  // With the app open.
  service.expired.add(renewed);
  service.expired.add(await subscribed(finishTurn));
  expect(service.expired.size).toBe(3);

  await service.setReachable(page, false);
  await finishTurn();
  await expect(page.getByRole("main").getByRole("alert")).toContainText(
    /No notifications are arriving.*Push service error/,
  );
  await expect(toggle).not.toBeChecked();

  await service.setReachable(page, true);
  await subscribed(() => phone.button("Try again").tap());
  await expect(toggle).toBeChecked();
  await finishTurn();
  await service.next("finished");
});

test("Settings tests the service, hides content, subscribes at each start and turns off", async ({
  page,
  phone,
  daemon,
  service,
}) => {
  await turnOn(phone);
  await phone.button("Send a test").tap();
  await expect(page.getByText("The service accepted it")).toBeVisible();
  await service.next("test");
  service.refusal = { status: 403, body: "BadJwtToken" };
  await phone.button("Send a test").tap();
  await expect(page.getByText("BadJwtToken")).toBeVisible();
  service.refusal = undefined;

  await flip(page, "Keep content off the lock screen");
  const { push } = await asked(page, daemon, service, "make diary");
  expect(JSON.stringify(push)).not.toContain("diary");

  const [, again] = await Promise.all([
    page.reload(),
    page.waitForRequest((request) => request.method() === "PUT"),
  ]);
  expect(again.postDataJSON()).toMatchObject({ private: true, allowButton: false });

  const dropped = page.waitForResponse((response) => response.request().method() === "DELETE");
  await page.getByRole("switch", { name: "Notify this device" }).tap();
  expect((await dropped).status()).toBe(204);
  await expect(phone.button("Send a test")).toHaveCount(0);
});

test.describe(() => {
  test.use({ serviceWorkers: "block" });

  test("the daemon is told which session is in view, until it is hidden or left", async ({ page, phone }) => {
    const told: unknown[] = [];
    page.on("request", (request) => {
      if (request.url().endsWith("/v1/presence")) told.push(request.postDataJSON().session);
    });
    const setHidden = (hidden: boolean) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, hidden);

    await page.clock.install();
    const session = await phone.openSession();
    await expect.poll(() => told.at(-1)).toBe(session);
    told.length = 0;
    await page.clock.fastForward(10_000);
    await expect.poll(() => told).toContain(session);

    await setHidden(true);
    await expect.poll(() => told.at(-1)).toBeNull();
    await setHidden(false);
    await expect.poll(() => told.at(-1)).toBe(session);
    await phone.link("Back").tap();
    await expect.poll(() => told.at(-1)).toBeNull();
  });

  test("a webhook is tested from Settings, and its link opens the approval", async ({
    page,
    phone,
    daemon,
    service,
  }) => {
    service.refusal = { status: 418, body: "Out of quota" };
    const session = await daemon.session(script("Build", ask(shell("make"))));
    const { id } = await daemon.nextApproval();
    daemon.configure(`[webhook]\nurl = "${service.url}/topic"\n`);
    await phone.open("/settings");
    await phone.button("Send a test").tap();
    await expect(page.getByText("Out of quota")).toBeVisible();

    await page.goto(`${daemon.url}/#open=/${session}/${id}`);
    await expect(phone.approval).toContainText("make");
  });
});
