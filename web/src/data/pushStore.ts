import { createStore, del, get, set, values } from "idb-keyval";

// State that the page shares with the service worker. It is in IndexedDB, as workers have no `localStorage`.

/** A computer that sends push notifications, with what the worker needs to answer its approvals. */
type PushSender = { address: string; token: string };

/** The data attached to a notification. `shownAt` protects it from being closed by an older list of approvals. */
export type NotificationData = {
  link: string;
  approval: string | null;
  command: string | null;
  /** Set if the notification offers to continue a session when its usage limit resets. */
  resume?: { session: string; notBefore: string };
  shownAt: number;
};

/** The page's message to a computer's service worker: the approvals and stopped sessions that waited at `asOf`. */
export type Waiting = { approvals: string[]; stopped?: string[]; asOf: number };

const senders = createStore("longleash-senders", "entries");
const counts = createStore("longleash-waiting", "entries");

/** Each computer has its own worker scope, because a registration holds one subscription for one daemon's key. */
export const scopeOf = (device: string) => `/push/${device}/`;
export const deviceOf = (scope: string) => new URL(scope).pathname.match(/^\/push\/([\w-]+)\/$/)?.[1];

export const loadSender = (device: string) => get<PushSender>(device, senders);
export const saveSender = (device: string, sender: PushSender) => set(device, sender, senders);
export const forgetSender = (device: string) => del(device, senders);

export const waitingOn = async (device: string) => (await get<number>(device, counts)) ?? 0;

/** Stores how many things on one computer need the user, and shows the total for all computers on the app's badge. */
export async function setWaiting(device: string, count: number) {
  if (!("setAppBadge" in navigator)) return;
  await (count > 0 ? set(device, count, counts) : del(device, counts));
  await navigator.setAppBadge((await values<number>(counts)).reduce((sum, each) => sum + each, 0));
}
