import { effect, untracked } from "@preact/signals";
import { coalesce } from "../../data/coalesce";
import type { Computer } from "../../data/computer/Computer";
import { setWaiting, type Waiting } from "../../data/pushStore";
import { afterSheets, navigate } from "../../ui/navigation";
import { hasUnsavedSheet } from "../../ui/openSheets";
import { preferences, pushOn } from "./preferences";
import { dropSubscription, registrationOf, syncSubscription } from "./subscription";

/** Keeps a computer's push subscription, notifications and badge count current. Returns a clean-up function. */
export function syncPush(computer: Computer) {
  const { device, overview } = computer;
  // This starts empty so that the subscription is sent on every start, because iOS replaces it silently.
  let synced = "";
  const sync = coalesce(async () => {
    const wanted = JSON.stringify([pushOn.peek(), preferences.peek()]);
    if (pushOn.peek() && !computer.online.peek()) return;
    if (wanted === synced && !(await hasExpired(computer))) return;
    synced = (await syncSubscription(computer)) ? wanted : "";
  });

  const stops = [
    ...[preferences, pushOn, computer.online, computer.info].map((cause) =>
      cause.subscribe(() => void sync()),
    ),
    computer.lastEvent.subscribe((event) => {
      if (event?.type === "push_expired" && event.deviceId === device) sync();
    }),
    effect(() => {
      if (!overview.isLive.value) return;
      const approvals = overview.approvals.value.map(({ id }) => id);
      const stopped = overview.stopped.value.map(({ id }) => id);
      untracked(() =>
        ignoreFailures(
          setWaiting(device, approvals.length + stopped.length),
          tellWorker(device, { approvals, stopped, asOf: overview.readAt }),
        ),
      );
    }),
  ];
  return () => {
    for (const stop of stops) stop();
    ignoreFailures(setWaiting(device, 0), dropSubscription(device));
  };
}

/** Whether the daemon has dropped a subscription that the user still wants. If it can't be asked, it is asked later. */
async function hasExpired({ api }: Computer) {
  return pushOn.peek() && (await api.push().catch(() => undefined))?.subscribed === false;
}

/** A browser may refuse badges or notifications, and the app works without them. */
const ignoreFailures = (...tasks: Promise<unknown>[]) => void Promise.allSettled(tasks);

/** Asks the worker to close the notifications that are settled. Only it can list them safely: see worker/tray.ts. */
async function tellWorker(device: string, waiting: Waiting) {
  (await registrationOf(device))?.active?.postMessage(waiting);
}

/** Navigates to a notification's link when the worker reports a tap while the app is open. */
export function handleNotificationTaps() {
  navigator.serviceWorker?.addEventListener("message", ({ data }) => {
    if (hasUnsavedSheet()) afterSheets(() => navigate(data.link));
    else navigate(data.link);
  });
  navigator.serviceWorker?.startMessages();
}
