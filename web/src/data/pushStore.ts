import { createStore, del, get, set, values } from "idb-keyval";

// What the page and the service worker share. A worker can't read `localStorage`.

/** A computer that pushes here: how to answer it. */
type PushSender = { address: string; token: string };

/** What a notification carries. `shownAt` tells one that is newer than a list of approvals. */
export type NotificationData = {
  link: string;
  approval: string | null;
  command: string | null;
  shownAt: number;
};

/** What the page tells a computer's worker: the approvals that were waiting at the time `asOf`. */
export type PendingApprovals = { approvals: string[]; asOf: number };

const senders = createStore("longleash-senders", "entries");
const counts = createStore("longleash-waiting", "entries");

/** A registration holds one subscription, bound to one daemon's key, so each computer has a scope. */
export const scopeOf = (device: string) => `/push/${device}/`;
export const deviceOf = (scope: string) => new URL(scope).pathname.match(/^\/push\/([\w-]+)\/$/)?.[1];

export const loadSender = (device: string) => get<PushSender>(device, senders);
export const saveSender = (device: string, sender: PushSender) => set(device, sender, senders);
export const forgetSender = (device: string) => del(device, senders);

export const waitingOn = async (device: string) => (await get<number>(device, counts)) ?? 0;

/** Notes how much waits on one computer, and shows the sum over all on the app's icon. */
export async function setWaiting(device: string, count: number) {
  if (!("setAppBadge" in navigator)) return;
  await (count > 0 ? set(device, count, counts) : del(device, counts));
  await navigator.setAppBadge((await values<number>(counts)).reduce((sum, each) => sum + each, 0));
}
