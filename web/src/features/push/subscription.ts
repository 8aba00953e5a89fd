import { signal, untracked } from "@preact/signals";
import type { Computer } from "../../data/computer/Computer";
import { forgetSender, saveSender, scopeOf } from "../../data/pushStore";
import { language, t } from "../../ui/i18n";
import { toastOnceLoaded } from "../../ui/Toast";
import { preferences, pushOn, pushSupported } from "./preferences";

/** A failure to subscribe. `isLost` is true if the daemon has no earlier subscription that it can go on using. */
type PushFailure = { error: Error; isLost: boolean };

/** The status of each computer's push subscription, by device id: `true` if it is set up, or else the failure. */
export const subscriptionStatus = signal<Record<string, true | PushFailure | undefined>>({});

/** Why a computer can send this device nothing, although notifications were turned on. */
export function lossOf({ device }: Computer) {
  const status = subscriptionStatus.value[device];
  return typeof status === "object" && status.isLost ? status.error : undefined;
}

export async function registrationOf(device: string) {
  const found = pushSupported ? await navigator.serviceWorker.getRegistration(scopeOf(device)) : undefined;
  // `getRegistration` falls back on the root worker if this scope has none, so check the scope.
  return found?.scope.endsWith(scopeOf(device)) ? found : undefined;
}

/** Subscribes or unsubscribes a computer to match the preferences. Returns whether that succeeded. */
export async function syncSubscription(computer: Computer) {
  const note = (status?: true | PushFailure) => {
    subscriptionStatus.value = { ...subscriptionStatus.peek(), [computer.device]: status };
  };
  const wasLost = pushOn.peek() && Boolean(untracked(() => lossOf(computer)));
  let isLost = wasLost;
  // A lost subscription stays so while it is tried again, or the switch would flicker at each connection.
  if (!wasLost) note();
  try {
    if (pushOn.peek()) {
      // Two tabs hear of an expiry together, and neither may discard the subscription that the other has just made.
      await navigator.locks.request(scopeOf(computer.device), async () => {
        const { key, subscribed } = await computer.api.push();
        isLost = !subscribed;
        await subscribe(computer, key, isLost);
      });
      note(true);
    } else if (await dropSubscription(computer.device)) {
      await computer.api.unsubscribe();
    }
    return true;
  } catch (error) {
    note({ error: error as Error, isLost });
    if (isLost && !wasLost) toastOnceLoaded(() => t.push.lost(computer.name.peek()));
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

async function subscribe({ api, device, pairing }: Computer, key: string, afresh: boolean) {
  const registration = await navigator.serviceWorker.register("/sw.js", { scope: scopeOf(device) });
  await activated(registration);
  // No page is in this scope, so without this the browser would keep an old build's worker for a day or more.
  registration.update().catch(() => {});
  await saveSender(device, { address: pairing.address, token: pairing.token });

  const { pushManager } = registration;
  const unsubscribe = async () => (await pushManager.getSubscription())?.unsubscribe();
  // A browser isn't told when its push service drops a subscription, and would hand out the dead one again.
  if (afresh) await unsubscribe();
  const options = { userVisibleOnly: true, applicationServerKey: key };
  const subscription = await pushManager.subscribe(options).catch(async (error) => {
    // This error means that a subscription exists for a key that the daemon no longer has, so replace it.
    if (error.name !== "InvalidStateError") throw error;
    await unsubscribe();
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
