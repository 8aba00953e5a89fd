import { cpSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "@playwright/test";
import type { Address } from "../../src/api/types";
import { until } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, counted, say, script, shell, waitFor } from "../support/script";

/** As iOS does with a self-signed certificate. */
const refuseSockets = (page: Page) => page.routeWebSocket(/\/v1\/stream/, (socket) => socket.close());

/** Gives a function that makes the sockets then open go silent without closing, as on a lost network. */
async function stallableSockets(page: Page) {
  await page.addInitScript(() => {
    window.WebSocket = class extends WebSocket {
      constructor(...args: ConstructorParameters<typeof WebSocket>) {
        super(...args);
        const swallow = () =>
          this.addEventListener("message", (event) => event.stopImmediatePropagation(), true);
        window.addEventListener("stall", swallow);
      }
    };
  });
  return () => page.evaluate(() => window.dispatchEvent(new Event("stall")));
}

for (const transport of ["a WebSocket", "server-sent events"]) {
  test(`over ${transport}, the app outlives kill -9 with nothing lost or repeated`, async ({
    page,
    phone,
    daemon,
  }) => {
    const eventStreams: string[] = [];
    page.on("request", (request) => request.url().includes("/v1/stream") && eventStreams.push(request.url()));
    if (transport !== "a WebSocket") await refuseSockets(page);
    const session = await phone.openSession();
    await expect(phone.status).toHaveText("Idle");
    const gate = `${daemon.root}/gate`;
    await daemon.prompt(session, script("Count", ["count", 2_000], waitFor(gate), say("end")));
    await expect(phone.messages).toHaveText(counted(2_000));

    await daemon.kill("SIGKILL");
    await expect(phone.cutOff).toBeVisible();
    writeFileSync(gate, "");
    await daemon.start();
    await expect(phone.cutOff).toHaveCount(0);
    await expect(phone.status).toHaveText("Idle");
    await expect(phone.transcript).not.toContainText("Interrupted");

    await phone.send("Go on");
    await expect(phone.messages).toHaveText([`${counted(2_000)} end`, "ok"]);
    expect(eventStreams.length > 0).toBe(transport !== "a WebSocket");
  });
}

test("reconnecting again and again in mid-answer leaves no gap and no repeat", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await expect(phone.status).toHaveText("Idle");
  await daemon.prompt(session, script("Count", ["count", 300, 0.005]));
  for (const reached of [20, 80, 140, 200]) {
    await page.waitForFunction(
      (n) => document.querySelector(".markdown")?.textContent?.includes(` ${n} `),
      reached,
    );
    await page.evaluate(() => window.dispatchEvent(new Event("online")));
  }
  await expect(phone.status).toHaveText("Idle");
  await expect(phone.messages).toHaveText(counted(300));
});

test("a stalled socket is replaced when the app wakes, or when its pings go unanswered", async ({
  page,
  phone,
  daemon,
}) => {
  await page.clock.install();
  const stall = await stallableSockets(page);
  const session = await phone.openSession();
  const cures: Record<string, () => Promise<unknown>> = {
    visible: () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange"))),
    shown: () => page.evaluate(() => dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true }))),
    online: () => page.evaluate(() => dispatchEvent(new Event("online"))),
    unanswered: () => page.clock.runFor(2_000),
  };

  for (const [name, cure] of Object.entries(cures)) {
    await daemon.prompt(session, script("Live", say(`Before ${name}`)));
    await expect(phone.messages.last()).toHaveText(`Before ${name}`);
    await stall();
    await daemon.prompt(session, script("Missed", say(name)));
    await cure();
    // Sooner than silence alone would bring a new socket.
    await expect(phone.messages.last()).toHaveText(name, { timeout: 15_000 });
  }
});

test("neither a lost request nor a stalled socket keeps the app behind for two seconds", async ({
  page,
  phone,
  daemon,
}) => {
  const stall = await stallableSockets(page);
  await page.clock.install();
  await phone.open();
  await expect(phone.button(/Try the demo/)).toBeVisible();
  // From here no timer of the app's runs unless the test lets time pass.
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 100_000);
  const wake = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  let losing = false;
  await page.route("**/v1/approvals", (route) => {
    if (!losing) return route.continue();
    losing = false;
  });
  async function wakeAndLoseOne() {
    losing = true;
    await wake();
    await until("the request to be lost", () => !losing);
  }

  await wakeAndLoseOne();
  await stall();
  await daemon.session(script("One", ask(shell("make"))));
  await daemon.nextApproval();
  await wake();
  await expect(phone.heading("1 waiting")).toBeVisible();

  // With no sign that the network is back, it asks again by itself.
  await stall();
  await daemon.allowNext();
  await wakeAndLoseOne();
  await page.clock.runFor(1_000);
  await expect(phone.heading("Nothing needs you")).toBeVisible();

  await daemon.session(script("Two", ask(shell("make"))));
  await expect(phone.heading("1 waiting")).toBeVisible();
  await stall();
  await daemon.allowNext();
  await page.clock.runFor(1_600);
  await expect(phone.heading("Nothing needs you")).toBeVisible();
});

test("a slow link is waited for, and then kept", async ({ page, phone, daemon }) => {
  const ROUND_TRIP_MS = 1_200;
  await phone.open();
  await expect(phone.button(/Try the demo/)).toBeVisible();
  let kept = false;
  await page.route("**/v1/**", (route) => sleep(ROUND_TRIP_MS).then(() => route.continue()));
  await page.routeWebSocket(/\/v1\/stream/, (socket) => {
    let pings = 0;
    socket.connectToServer().onMessage(async (message) => {
      // The app pings a socket again only if it waited for the first pong.
      if (message === "pong" && ++pings > 1) kept = true;
      await sleep(ROUND_TRIP_MS);
      socket.send(message);
    });
  });
  await daemon.session(script("Build", ask(shell("make"))));
  await page.reload();
  await expect(phone.heading("1 waiting")).toBeVisible();
  await expect.poll(() => kept).toBe(true);
});

test("a network that swallows requests reads as cut off, over what was last seen", async ({
  page,
  phone,
}) => {
  await phone.openSession("Hello");
  await expect(phone.messages).toHaveText("ok");
  await page.route("**/v1/daemon", () => {});
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expect(phone.cutOff).toBeVisible();
  await expect(phone.messages).toHaveText("ok");

  await page.unroute("**/v1/daemon");
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await expect(phone.cutOff).toHaveCount(0);
});

test("after a restart the app goes on, and reloads only for a new build", async ({ page, phone, daemon }) => {
  let loads = 0;
  const session = await phone.openSession();
  page.on("load", () => loads++);
  await phone.field.fill("Half a thought");
  await daemon.restart();
  await daemon.prompt(session, "Hello");
  await expect(phone.messages).toHaveText("ok");
  expect(loads).toBe(0);

  const upgraded = { ...(await daemon.get("/daemon")), build: "the next one" };
  await page.route("**/v1/daemon", (route) => route.fulfill({ json: upgraded }));
  await Promise.all([page.waitForEvent("load"), daemon.restart()]);
  await expect(phone.field).toHaveValue("Half a thought");
});

test("when a backup is restored, the app drops what the backup doesn't hold", async ({ phone, daemon }) => {
  const backup = `${daemon.root}/backup`;
  const session = await phone.openSession(script("One", say("Kept")));
  await expect(phone.messages).toHaveText("Kept");
  await daemon.kill("SIGTERM");
  cpSync(daemon.home, backup, { recursive: true });
  await daemon.start();
  await daemon.prompt(session, script("Two", say("Lost")));
  await expect(phone.messages).toHaveText(["Kept", "Lost"]);

  await daemon.kill("SIGTERM");
  rmSync(daemon.home, { recursive: true });
  cpSync(backup, daemon.home, { recursive: true });
  await daemon.start();
  await expect(phone.messages).toHaveText(["Kept"]);
});

test("the loop works over self-signed HTTPS with no WebSocket or service worker", async ({
  page,
  phone,
  daemon,
}) => {
  await daemon.kill("SIGTERM");
  await daemon.start("--lan");
  const lan = (await daemon.get("/daemon")).addresses.find(({ fingerprint }: Address) => fingerprint);
  await refuseSockets(page);
  await page.goto(`https://127.0.0.1:${new URL(lan.url).port}`);
  await phone.pairByCode((await daemon.pairing()).shortCode);
  await expect(phone.button(/Try the demo/)).toBeVisible();

  await daemon.session(script("Build", ask(shell("make"))));
  await page.getByRole("link", { name: /^Run a command/ }).tap();
  await phone.button("Allow").tap();
  await phone.send("Thanks");
  await expect(phone.messages).toHaveText(["[allow_once]", "ok"]);
  expect(await page.evaluate(() => navigator.serviceWorker.getRegistrations())).toEqual([]);
});
