import { signal } from "@preact/signals";
import { api } from "../api/client";
import type { Announcement, DaemonInfo, Event } from "../api/types";
import { load, save } from "../storage";
import { coalesce } from "./coalesce";

/** What gave someone more reach and hasn't been dismissed on this device, oldest first. */
export const announcements = signal<Announcement[]>([]);

let key = "";
let dismissed = 0;

export const isAnnouncement = (event: Event) =>
  event.type === "device_paired" ||
  event.type === "agent_added" ||
  (event.type === "policy_changed" && event.looser);

export function dismissThrough(seq: number) {
  dismissed = Math.max(dismissed, seq);
  save(key, String(dismissed));
  announcements.value = announcements.peek().filter((event) => event.seq > dismissed);
}

export const refreshAnnouncements = coalesce(async () => {
  const { events } = await api.announcements(dismissed);
  const joined = await ownPairing(events);
  if (joined) dismissThrough(joined.seq);
  announcements.value = events.filter((event) => event.seq > dismissed);
});

export function catchUpAnnouncements({ store, seq }: DaemonInfo) {
  const known = key === `dismissed.${store}` ? dismissed : 0;
  key = `dismissed.${store}`;
  dismissed = Math.max(known, Number(load(key)) || 0);
  // A database restored from a backup counts again from an earlier seq.
  if (dismissed > seq) {
    dismissed = 0;
    save(key, null);
  }
  return refreshAnnouncements();
}

/** By id, because a stranger can take any name. */
async function ownPairing(events: Announcement[]) {
  const pairings = events.filter((event) => event.type === "device_paired");
  if (!pairings.length) return;
  const own = (await api.devices()).devices.find(({ current }) => current);
  return pairings.find(({ deviceId }) => deviceId === own?.id);
}
