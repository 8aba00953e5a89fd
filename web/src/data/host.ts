import type { ReadonlySignal } from "@preact/signals";
import type { Http } from "../api/http";

/** The daemon that shared components talk to: the current computer in the app, or the widget's in its panel. */
export interface Host {
  readonly http: Http;
  readonly name?: ReadonlySignal<string>;
  readonly online: ReadonlySignal<boolean>;
  readonly disconnected: ReadonlySignal<boolean>;
  agentName(id: string): string;
  refreshApprovals(): Promise<void>;
  /** Set only in the widget's panel. Its token allows less, and it uses no links, which would add to page history. */
  readonly panel?: { showChanges(turn: string): void };
}

/** Returns the current host. Each entry point sets this before it renders. */
export let host: () => Host;

export function setHost(current: () => Host) {
  host = current;
}
