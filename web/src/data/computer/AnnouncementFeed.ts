import { signal } from "@preact/signals";
import type { Api } from "../../api/routes";
import type { Announcement, DaemonInfo, Event } from "../../api/types";
import { coalesce } from "../coalesce";
import { load, save } from "../storage";

export const isAnnouncement = (event: Event) =>
  ["device_paired", "agent_added", "tool_changed"].includes(event.type) ||
  (event.type === "server_changed" && !event.removed) ||
  (event.type === "leash_changed" && event.leash === "short") ||
  ("looser" in event && event.looser);

/** A computer's security announcements: events that widened access, such as a new device or a looser rule. */
export class AnnouncementFeed {
  /** The announcements that haven't been dismissed on this device, oldest first. */
  readonly events = signal<Announcement[]>([]);

  private key = "";
  private dismissed = 0;

  constructor(
    private device: string,
    private api: Api,
  ) {}

  dismissThrough(seq: number) {
    this.dismissed = Math.max(this.dismissed, seq);
    save(this.key, String(this.dismissed));
    this.events.value = this.events.peek().filter((event) => event.seq > this.dismissed);
  }

  refresh = coalesce(async () => {
    const events = (await this.api.announcements(this.dismissed)).events as Announcement[];
    // Hide everything up to this device's own pairing. Match by id, because another device can use the same name.
    const joined = events.find((event) => event.type === "device_paired" && event.deviceId === this.device);
    if (joined) this.dismissThrough(joined.seq);
    this.events.value = events.filter((event) => event.seq > this.dismissed);
  });

  catchUp({ store, seq }: DaemonInfo) {
    const key = `${this.device}.dismissed.${store}`;
    this.dismissed = Math.max(key === this.key ? this.dismissed : 0, Number(load(key)) || 0);
    this.key = key;
    // A database restored from a backup reuses sequence numbers, so an old dismissal would hide new events.
    if (this.dismissed > seq) {
      this.dismissed = 0;
      save(key, null);
    }
    return this.refresh();
  }
}
