import { randomBytes } from "node:crypto";
import type { Daemon } from "../support/daemon";
import { test as base, expect } from "../support/fixtures";
import { ask, hang, say, script, shell } from "../support/script";
import { type Program, ReverseProxy } from "./reverseProxy";

const test = base.extend<{ program: Program; gateway: ReverseProxy }>({
  program: ["nginx", { option: true }],
  gateway: async ({ program, daemon }, use) => {
    const gateway = new ReverseProxy();
    try {
      await gateway.start(program, daemon);
      await daemon.kill("SIGTERM");
      await daemon.start("--public-url", gateway.url);
      await use(gateway);
    } finally {
      await gateway.stop();
    }
  },
});

/** Pairs through the proxy with no browser, and gives the header that signs a request. */
async function signIn(gateway: ReverseProxy, daemon: Daemon) {
  const offer = JSON.stringify({ code: (await daemon.pairing()).code, name: "Script" });
  const { body } = await gateway.call("POST", "/v1/pair", { "Content-Type": "application/json" }, offer);
  return { Authorization: `Bearer ${JSON.parse(body.toString()).token}` };
}

for (const program of ["nginx", "caddy"] as const) {
  test.describe(`behind ${program}, as shipped,`, () => {
    test.use({ program });

    for (const transport of ["a WebSocket", "server-sent events"]) {
      test(`a phone pairs, sees a turn as it runs and approves, over ${transport}`, async ({
        page,
        phone,
        daemon,
        gateway,
      }) => {
        // With the other way closed, only this one can carry the turn.
        if (transport === "a WebSocket") await page.route("**/v1/stream*", (route) => route.abort());
        else await page.routeWebSocket(/\/v1\/stream/, (socket) => socket.close());
        const session = await daemon.session();

        const pairing = await daemon.pairing();
        expect(pairing).toMatchObject({ address: gateway.url, reach: "anywhere" });
        await page.goto(pairing.url);
        await phone.button(/^Pair/).tap();
        await expect(page.getByRole("link", { name: "New session" })).toBeVisible();
        await page.goto(`${gateway.url}/#/sessions/${session}`);
        await expect(phone.status).toHaveText("Idle");

        // A few bytes in a turn that never ends: a proxy that buffers would hold them back.
        await phone.send(script("Build", ask(shell("make")), say(" Building."), hang));
        await phone.button("Allow").tap();
        await expect(phone.messages).toHaveText("[allow_once] Building.");
      });
    }

    test("the largest attachment goes up and comes back whole", async ({ daemon, gateway }) => {
      const signed = await signIn(gateway, daemon);
      const attachments = `/v1/sessions/${await daemon.session()}/attachments`;
      const file = randomBytes(20 * 1024 * 1024);

      const stored = await gateway.call("POST", `${attachments}?name=dump.bin`, signed, file);
      expect(stored.status).toBe(201);
      const fetched = await gateway.call(
        "GET",
        `${attachments}/${JSON.parse(stored.body.toString()).id}`,
        signed,
      );
      expect(fetched.body.equals(file)).toBe(true);
    });

    test("another site's page is refused, even with a token", async ({ daemon, gateway }) => {
      const signed = await signIn(gateway, daemon);
      const upgrade = {
        Connection: "Upgrade",
        Upgrade: "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": randomBytes(16).toString("base64"),
      };
      const statuses = async (Origin: string) => [
        (await gateway.call("GET", "/v1/sessions", { ...signed, Origin })).status,
        (await gateway.call("GET", "/v1/stream", { ...signed, ...upgrade, Origin })).status,
      ];
      expect(await statuses(gateway.url)).toEqual([200, 101]);
      expect(await statuses("https://elsewhere.test")).toEqual([403, 403]);
    });
  });
}
