import { effect, untracked } from "@preact/signals";
import { coalesce } from "../../data/coalesce";
import type { Computer } from "../../data/computer/Computer";
import { type PendingApprovals, setWaiting } from "../../data/pushStore";
import { preferences, pushOn } from "./preferences";
import { dropSubscription, registrationOf, syncSubscription } from "./subscription";

/** Keeps a computer's subscription, notifications and share of the badge current. Gives what undoes it all. */
export function syncPush(computer: Computer) {
  const { device, overview } = computer;
  // It starts empty, so each start posts the subscription again: iOS replaces one without saying so.
  let synced = "";
  const sync = coalesce(async () => {
    const wanted = JSON.stringify([pushOn.peek(), preferences.peek()]);
    if (wanted === synced || (pushOn.peek() && !computer.online.peek())) return;
    synced = (await syncSubscription(computer)) ? wanted : "";
  });

  const stops = [
    ...[preferences, pushOn, computer.online, computer.info].map((cause) =>
      cause.subscribe(() => void sync()),
    ),
    effect(() => {
      if (!overview.isLive.value) return;
      const approvals = overview.approvals.value.map(({ id }) => id);
      untracked(() =>
        ignoreFailures(
          setWaiting(device, approvals.length),
          tellWorker(device, { approvals, asOf: overview.readAt }),
        ),
      );
    }),
  ];
  return () => {
    for (const stop of stops) stop();
    ignoreFailures(setWaiting(device, 0), dropSubscription(device));
  };
}

/** A browser may refuse any of this, and the app works without it. */
const ignoreFailures = (...tasks: Promise<unknown>[]) => void Promise.allSettled(tasks);

/** The worker closes the notifications of answered approvals. Only it knows when listing them is safe. */
async function tellWorker(device: string, pending: PendingApprovals) {
  (await registrationOf(device))?.active?.postMessage(pending);
}

/** Goes where a notification leads when it is tapped while the app is open. */
export function handleNotificationTaps() {
  navigator.serviceWorker?.addEventListener("message", ({ data }) => {
    location.hash = data.link;
  });
  navigator.serviceWorker?.startMessages();
}
