import { signal } from "@preact/signals";
import type { Computer } from "../../data/computer/Computer";
import { forgetSender, saveSender, scopeOf } from "../../data/pushStore";
import { language } from "../../ui/i18n";
import { preferences, pushOn, pushSupported } from "./preferences";

/** The status of each computer's push subscription, by device id: `true` if it is set up, or else the error. */
export const subscriptionStatus = signal<Record<string, true | Error | undefined>>({});

export async function registrationOf(device: string) {
  const found = pushSupported ? await navigator.serviceWorker.getRegistration(scopeOf(device)) : undefined;
  // `getRegistration` falls back on the root worker if this scope has none, so check the scope.
  return found?.scope.endsWith(scopeOf(device)) ? found : undefined;
}

/** Subscribes or unsubscribes a computer to match the preferences. Returns whether that succeeded. */
export async function syncSubscription(computer: Computer) {
  const note = (status?: true | Error) => {
    subscriptionStatus.value = { ...subscriptionStatus.peek(), [computer.device]: status };
  };
  note();
  try {
    if (pushOn.peek()) {
      await subscribe(computer);
      note(true);
    } else if (await dropSubscription(computer.device)) {
      await computer.api.unsubscribe();
    }
    return true;
  } catch (error) {
    note(error as Error);
    return false;
  }
}

/** Removes the subscription in the browser. The push service then tells the daemon that it is gone. */
export async function dropSubscription(device: string) {
  const registration = await registrationOf(device);
  if (!registration) return false;
  for (const notification of await registration.getNotifications()) notification.close();
  await forgetSender(device);
  return registration.unregister();
}

async function subscribe({ api, device, pairing }: Computer) {
  const { key } = await api.push();
  const registration = await navigator.serviceWorker.register("/sw.js", { scope: scopeOf(device) });
  await activated(registration);
  // No page is in this scope, so without this the browser would keep an old build's worker for a day or more.
  registration.update().catch(() => {});
  await saveSender(device, { address: pairing.address, token: pairing.token });

  const { pushManager } = registration;
  const options = { userVisibleOnly: true, applicationServerKey: key };
  const subscription = await pushManager.subscribe(options).catch(async (error) => {
    // This error means that a subscription exists for a key that the daemon no longer has, so replace it.
    if (error.name !== "InvalidStateError") throw error;
    await (await pushManager.getSubscription())?.unsubscribe();
    return pushManager.subscribe(options);
  });

  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = subscription.toJSON();
  const { private: hidden, allowButton } = preferences.peek();
  const app = location.origin;
  await api.subscribe({ endpoint, keys: { p256dh, auth }, app, language, private: hidden, allowButton });
}

/** Waits for the worker to activate. It also resolves if the worker fails, and subscribing then reports that. */
function activated({ active, installing, waiting }: ServiceWorkerRegistration) {
  const worker = installing ?? waiting;
  if (active || !worker) return;
  return new Promise<void>((resolve) => {
    worker.addEventListener("statechange", () => /activated|redundant/.test(worker.state) && resolve());
  });
}
