import type { ReadonlySignal } from "@preact/signals";
import type { Http } from "../api/http";

/** The daemon that the parts of a session talk to: the app's computer in view, or the one behind a widget. */
export interface Host {
  readonly http: Http;
  readonly name?: ReadonlySignal<string>;
  readonly online: ReadonlySignal<boolean>;
  readonly disconnected: ReadonlySignal<boolean>;
  agentName(id: string): string;
  refreshApprovals(): Promise<void>;
  /** Set in the widget's panel. Its token may do less, and it has no addresses: they would join the page's history. */
  readonly panel?: { showChanges(turn: string): void };
}

/** Set before anything is drawn. */
export let host: () => Host;

export function setHost(current: () => Host) {
  host = current;
}
