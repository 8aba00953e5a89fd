import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { ask, say, script, shell } from "../support/script";
import { stored } from "../support/stored";

const appIsKept = (page: Page) => page.waitForFunction(() => navigator.serviceWorker.controller);

test.describe(() => {
  test.use({ serviceWorkers: "allow" });

  test("the app opens offline on what it last saw, and keeps follow-ups but no answer", async ({
    page,
    context,
    phone,
    daemon,
  }) => {
    await daemon.session(script("Build", ask(shell("make"))));
    const session = await phone.openSession(script("Chat", say("Seen before")));
    await expect(phone.status).toHaveText("Idle");
    await expect.poll(() => stored(page)).toMatch(/session\/.*Seen before/);
    await appIsKept(page);
    await (await context.newCDPSession(page)).send("Network.clearBrowserCache");

    await context.setOffline(true);
    await page.reload();
    await expect(phone.cutOff).toBeVisible();
    await expect(phone.messages).toHaveText("Seen before");
    await phone.send("First");
    await phone.send("Second");

    await page.goto(`${daemon.url}/#/`);
    await page.reload();
    await expect(phone.link(/^Chat/)).toContainText("2 messages not sent yet");
    await phone.link("Settings").tap();
    await expect(phone.link("Add a computer")).toBeVisible();
    await phone.link("Back").tap();
    await phone.link(/^Run a command/).tap();
    await expect(phone.button("Allow")).toBeDisabled();

    await context.setOffline(false);
    await expect(phone.button("Allow")).toBeEnabled();
    const sent = async () => (await daemon.prompts(session)).slice(1).map(({ text }) => text);
    await expect.poll(sent).toEqual(["First", "Second"]);
    expect(await daemon.approvals()).toHaveLength(1);
  });

  test("an upgrade replaces the kept app, and reloads it", async ({ page, phone, daemon }) => {
    // One binary serves one build, so a proxy makes the next: another page, and a worker that says so.
    let upgraded = false;
    const proxy = createServer((request, response) => {
      const headers = { ...request.headers, "accept-encoding": "identity", "if-none-match": "" };
      const onward = forward(
        daemon.url + request.url,
        { method: request.method, headers },
        async (answer) => {
          const { "content-length": _, ...passed } = answer.headers;
          response.writeHead(answer.statusCode ?? 502, passed);
          if (!upgraded || !["/", "/sw.js"].includes(request.url ?? "")) return answer.pipe(response);
          const body = await text(answer);
          response.end(
            body.replace("<html", '<html data-build="next"').replace("longleash-$", "longleash-next-$"),
          );
        },
      );
      request.pipe(onward.on("error", () => response.destroy()));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    try {
      await phone.open("", `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
      await appIsKept(page);
      upgraded = true;
      await page.evaluate(() => dispatchEvent(new Event("online")));
      await expect(page.locator("html")).toHaveAttribute("data-build", "next");
      await expect(phone.button(/Try the demo/)).toBeVisible();
      expect(await page.evaluate(() => caches.keys())).toEqual([expect.stringContaining("next")]);
    } finally {
      proxy.close().closeAllConnections();
    }
  });
});

test("a session that was deleted while the app was closed leaves its storage", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession(script("Chat", say("Private words")));
  await expect.poll(() => stored(page)).toMatch(/session\/.*Private words/);
  await page.goto("about:blank");
  await daemon.request("DELETE", `/sessions/${session}`);
  await page.goto(daemon.url);
  await expect.poll(() => stored(page)).not.toContain("Private words");
});

test("follow-ups arrive in order and once, from two tabs and past lost answers", async ({
  page,
  context,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await expect(phone.status).toHaveText("Idle");
  const otherTab = await context.newPage();
  await otherTab.goto(daemon.url);

  await context.route("**/prompts", (route) => route.abort());
  for (const text of ["One", "Two", "Three"]) await phone.send(text);
  await expect(otherTab.getByText("3 messages not sent yet")).toBeVisible();

  const taken = new Set<string>();
  await context.route("**/prompts", async (route) => {
    const { id } = route.request().postDataJSON();
    if (taken.has(id)) return route.continue();
    await route.fetch();
    taken.add(id);
    await route.abort();
  });
  await Promise.all([page.reload(), otherTab.reload()]);
  await expect(phone.messages).toHaveText(["ok", "ok", "ok"]);
  await expect(otherTab.getByText("not sent yet")).toHaveCount(0);
  expect((await daemon.prompts(session)).map(({ text }) => text)).toEqual(["One", "Two", "Three"]);
});
