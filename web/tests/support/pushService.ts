import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { BrowserContext, Page } from "@playwright/test";
import { until } from "./daemon";
import { test as base, expect } from "./fixtures";

export type Push = {
  app_badge: number;
  notification: { title: string; body: string; navigate: string };
  longleash: {
    kind: string;
    device: string;
    session: string;
    approval: string;
    actions: string[];
    resetsAt: string | null;
  };
};

const decode = (text: string) => Buffer.from(text, "base64url");

/** A push service and the browser's half of a subscription, after RFC 8030, 8291 and 8292. */
export class PushService {
  url = "";
  /** The answer to give in place of taking a push. */
  refusal?: { status: number; body: string };
  /** The endpoints that the service has dropped, without the browser's knowing. */
  readonly expired = new Set<string>();
  readonly faults: unknown[] = [];

  private readonly unread: Push[] = [];
  private readonly receiver = createECDH("prime256v1");
  private readonly receiverKey = this.receiver.generateKeys();
  private readonly secret = randomBytes(16);
  private readonly server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (this.refusal) return response.writeHead(this.refusal.status).end(this.refusal.body);
    if (this.expired.has(this.url + request.url)) return response.writeHead(410).end();
    try {
      this.checkSender(request);
      this.unread.push(JSON.parse(this.decrypt(body)));
      response.writeHead(201).end();
    } catch (fault) {
      this.faults.push(fault);
      response.writeHead(403).end();
    }
  });

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close() {
    this.server.close().closeAllConnections();
  }

  /** Has the browser subscribe here. An endpoint ends in the key that it is bound to, and lasts until it is unsubscribed. */
  async standInFor(context: BrowserContext) {
    const keys = { p256dh: this.receiverKey.toString("base64url"), auth: this.secret.toString("base64url") };
    await context.grantPermissions(["notifications"]);
    await context.addInitScript(
      ({ url, keys }) => {
        function pushManagerOf(scope: string) {
          const getSubscription = async () => {
            const endpoint = localStorage.getItem(scope);
            const unsubscribe = async () => localStorage.removeItem(scope);
            return endpoint ? { toJSON: () => ({ endpoint, keys }), unsubscribe } : null;
          };
          const subscribe = async (options: PushSubscriptionOptionsInit) => {
            if ("pushIsDown" in window) throw new DOMException("Push service error", "AbortError");
            const endpoint = `${url}/${crypto.randomUUID()}/${options.applicationServerKey}`;
            localStorage[scope] ??= endpoint;
            return getSubscription();
          };
          return { subscribe, getSubscription };
        }
        // A blank page has no service workers.
        if (!("ServiceWorkerRegistration" in window)) return;
        Object.defineProperty(ServiceWorkerRegistration.prototype, "pushManager", {
          get() {
            return pushManagerOf(this.scope);
          },
        });
      },
      { url: this.url, keys },
    );
  }

  /** Makes the page's attempts to subscribe fail, as when the browser can't reach its service, or succeed again. */
  setReachable(page: Page, isReachable: boolean) {
    return page.evaluate(
      (isReachable) => (isReachable ? Reflect.deleteProperty : Reflect.set)(window, "pushIsDown", true),
      isReachable,
    );
  }

  /** Takes the oldest push of a kind, waiting for one if need be. */
  async next(kind: string) {
    const push = await until(`a push of kind ${kind}`, () => {
      if (this.faults.length) throw this.faults[0];
      return this.unread.find(({ longleash }) => longleash.kind === kind);
    });
    this.unread.splice(this.unread.indexOf(push), 1);
    return push;
  }

  private checkSender({ headers, url }: IncomingMessage) {
    const [, signed = "", signature = "", sender = ""] =
      headers.authorization?.match(/^vapid t=(.+)\.([\w-]+), ?k=([\w-]+)$/) ?? [];
    if (!url?.endsWith(`/${sender}`)) throw new Error("The subscription is bound to another key");

    const [x, y] = [1, 33].map((start) => decode(sender).toString("base64url", start, start + 32));
    const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
    if (!verify("sha256", Buffer.from(signed), { key, dsaEncoding: "ieee-p1363" }, decode(signature)))
      throw new Error("The VAPID signature is wrong");

    const { aud, exp, sub } = JSON.parse(decode(signed.split(".")[1] ?? "").toString());
    const hoursLeft = (exp - Date.now() / 1_000) / 3_600;
    if (aud !== this.url || !(hoursLeft > 0 && hoursLeft <= 24) || !/^(https|mailto):/.test(sub))
      throw new Error(`The VAPID claims are wrong: ${JSON.stringify({ aud, exp, sub })}`);
    if (headers["content-encoding"] !== "aes128gcm" || !headers.ttl) throw new Error("A header is missing");
  }

  private decrypt(body: Buffer) {
    const [salt, senderKey, sealed] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
    const context = Buffer.concat([Buffer.from("WebPush: info\0"), this.receiverKey, senderKey]);
    const shared = this.receiver.computeSecret(senderKey);
    const material = Buffer.from(hkdfSync("sha256", shared, this.secret, context, 32));
    const derive = (name: string, size: number) =>
      Buffer.from(hkdfSync("sha256", material, salt, `Content-Encoding: ${name}\0`, size));

    const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
    cipher.setAuthTag(sealed.subarray(-16));
    const padded = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
    return padded.toString("utf8", 0, padded.lastIndexOf(2));
  }
}

/** Tests whose browser subscribes at a `service` that their daemons know. */
export const test = base.extend<{ service: PushService }>({
  service: async ({ context }, use) => {
    const service = new PushService();
    await service.start();
    await service.standInFor(context);
    await use(service);
    service.close();
    expect(service.faults).toEqual([]);
  },
  config: ({ service }, use) => use(`[push]\nservices = ["${service.url}"]\n`),
});
