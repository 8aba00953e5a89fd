import { effect, untracked } from "@preact/signals";
import type { Computer } from "../computer/Computer";
import { coalesce } from "../state/coalesce";
import { preferences, pushOn } from "./preferences";
import { type NoticeData, setWaiting } from "./shared";
import { dropSubscription, registrationOf, syncSubscription } from "./subscription";

/** Keeps a computer's subscription, notifications and share of the badge current. Gives what undoes it all. */
export function followPush(computer: Computer) {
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
      if (!overview.fresh.value) return;
      const pending = overview.approvals.value.map(({ id }) => id);
      untracked(() =>
        quietly(setWaiting(device, pending.length), closeAnswered(device, pending, overview.readAt)),
      );
    }),
  ];
  return () => {
    for (const stop of stops) stop();
    quietly(setWaiting(device, 0), dropSubscription(device));
  };
}

/** A browser may refuse any of this, and the app works without it. */
const quietly = (...chores: Promise<unknown>[]) => void Promise.allSettled(chores);

async function closeAnswered(device: string, pending: string[], asOf: number) {
  for (const notification of (await (await registrationOf(device))?.getNotifications()) ?? []) {
    const { approval, shownAt }: Pick<NoticeData, "approval" | "shownAt"> = notification.data ?? {
      // iOS shows a push by itself, and keeps only its link.
      approval: Reflect.get(notification, "navigate")?.split("#open=")[1]?.split("/")[2],
      shownAt: 0,
    };
    if (approval && shownAt <= asOf && !pending.includes(approval)) notification.close();
  }
}

/** Goes where a notification leads when it is tapped while the app is open. */
export function followTaps() {
  navigator.serviceWorker?.addEventListener("message", ({ data }) => {
    location.hash = data.link;
  });
  navigator.serviceWorker?.startMessages();
}
