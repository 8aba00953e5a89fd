import type { Page } from "@playwright/test";
import { until } from "./daemon";
import type { Push } from "./pushService";

function holdNextNotification() {
  const { prototype } = ServiceWorkerRegistration;
  const show = prototype.showNotification;
  const gate: { open?: () => void } = {};
  prototype.showNotification = async function (...what) {
    prototype.showNotification = show;
    await new Promise<void>((resolve) => {
      gate.open = resolve;
    });
    return show.apply(this, what);
  };
  return gate;
}

function countListings() {
  const { prototype } = ServiceWorkerRegistration;
  const list = prototype.getNotifications;
  const counter = { count: 0 };
  prototype.getNotifications = function () {
    counter.count++;
    return list.call(this);
  };
  return counter;
}

/** The phone's notifications from one computer, as its real service worker shows them. */
export class Tray {
  constructor(
    private page: Page,
    private device: string,
  ) {}

  private get scope() {
    return `/push/${this.device}/`;
  }

  /** Settles once the worker has shown something for it. */
  async deliver(push: Push | string) {
    const cdp = await this.page.context().newCDPSession(this.page);
    const registrations: { registrationId: string; scopeURL: string }[] = [];
    cdp.on("ServiceWorker.workerRegistrationUpdated", (update) =>
      registrations.push(...update.registrations),
    );
    await cdp.send("ServiceWorker.enable");
    const { registrationId, scopeURL } = await until("the registration", () =>
      registrations.find(({ scopeURL }) => scopeURL.endsWith(this.scope)),
    );
    const data = typeof push === "string" ? push : JSON.stringify(push);
    const worker = await this.worker();
    const shown = await worker.evaluateHandle(() => {
      const { registration } = self as unknown as { registration: ServiceWorkerRegistration };
      const show = ServiceWorkerRegistration.prototype.showNotification.bind(registration);
      const done = new Promise((resolve) => {
        registration.showNotification = (...what) => show(...what).then(resolve);
      });
      return { done };
    });
    await cdp.send("ServiceWorker.deliverPushMessage", {
      origin: new URL(scopeURL).origin,
      registrationId,
      data,
    });
    await shown.evaluate(({ done }) => done);
  }

  /**
   * Delivers a push, and keeps its notification from appearing until `meanwhile` has run. Gives how often the
   * page and the worker asked for the list of notifications in that time.
   */
  async deliverSlowly(push: Push, meanwhile: () => Promise<void>) {
    const worker = await this.worker();
    const gate = await worker.evaluateHandle(holdNextNotification);
    const delivered = this.deliver(push);
    await until("the push", () => gate.evaluate(({ open }) => Boolean(open)));
    const inPage = await this.page.evaluateHandle(countListings);
    const inWorker = await worker.evaluateHandle(countListings);
    await meanwhile();
    const listings = { page: (await inPage.jsonValue()).count, worker: (await inWorker.jsonValue()).count };
    await gate.evaluate(({ open }) => open?.());
    await delivered;
    return listings;
  }

  async shown() {
    return (await this.worker()).evaluate(async () => {
      const { registration } = self as unknown as { registration: ServiceWorkerRegistration };
      return (await registration.getNotifications()).map((notification) => ({
        title: notification.title,
        body: notification.body,
        actions: Reflect.get(notification, "actions").map(({ title }: { title: string }) => title),
      }));
    });
  }

  /**
   * Taps the only notification, or one of its buttons. Only a real tap lets a worker focus or open a
   * window, so this gives the address that it would have opened.
   */
  async tap(action = ""): Promise<string | undefined> {
    return (await this.worker()).evaluate(async (action) => {
      // biome-ignore lint/suspicious/noExplicitAny: the specs are typed as a page, and this runs in a worker
      const worker = self as any;
      let opened: string | undefined;
      worker.WindowClient.prototype.focus = async () => {};
      worker.clients.openWindow = async (url: string) => {
        opened = new URL(url, location.href).href;
      };
      const [notification] = await worker.registration.getNotifications();
      const event = new worker.NotificationEvent("notificationclick", { notification, action });
      await new Promise((resolve) => {
        event.waitUntil = resolve;
        worker.dispatchEvent(event);
      });
      return opened;
    }, action);
  }

  /** The sums that the worker has put on the app's icon since this was called. */
  async watchBadge() {
    const counts = await (await this.worker()).evaluateHandle(() => {
      const counts: unknown[] = [];
      navigator.setAppBadge = async (count) => void counts.push(count);
      return counts;
    });
    return () => counts.jsonValue();
  }

  private worker() {
    return until("the service worker", async () => {
      for (const worker of this.page.context().serviceWorkers()) {
        const scope = await worker.evaluate<string>("registration.scope").catch(() => "");
        if (scope.endsWith(this.scope)) return worker;
      }
    });
  }
}
