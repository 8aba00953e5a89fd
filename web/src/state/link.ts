import { signal } from "@preact/signals";
import { api } from "../api/client";
import { readStream } from "../api/stream";
import type { DaemonInfo, Event } from "../api/types";

/** Longer than the gap between a socket's pings, and between the comments of server-sent events. */
const SILENCE_MS = 20_000;
/** A lost network may swallow a request without failing it. */
const SLOW_MS = 3_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4_000;

export const daemon = signal<DaemonInfo | null>(null);

export interface Follower {
  /** The session to follow. Without one: all of them, less their updates. */
  session?: string;
  /** Runs before each connection, and gives the seq to stream after. */
  catchUp(daemon: DaemonInfo, signal: AbortSignal): Promise<number>;
  /** A rejection drops the connection, so that the next one catches up. */
  onEvent(event: Event): Promise<void> | void;
}

/** Keeps a follower fed with events, across lost networks, frozen tabs and restarts of the daemon. */
export class Link {
  readonly cutOff = signal(false);
  private attempt = new AbortController();
  private timer?: number;
  private retryMs = FIRST_RETRY_MS;

  constructor(private follower: Follower) {}

  /** Connects, and gives the function that disconnects. */
  open() {
    const closed = new AbortController();
    // A socket that froze with its tab still reads as open, so each of these starts afresh.
    const wake = () => document.hidden || this.connect();
    const options = { signal: closed.signal };
    document.addEventListener("visibilitychange", wake, options);
    addEventListener("pageshow", (event) => event.persisted && wake(), options);
    addEventListener("online", wake, options);
    addEventListener("offline", wake, options);
    this.connect();
    return () => {
      closed.abort();
      this.hangUp();
    };
  }

  private hangUp() {
    clearTimeout(this.timer);
    this.attempt.abort();
  }

  private after(ms: number, action: () => void) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }

  private async connect() {
    this.hangUp();
    this.attempt = new AbortController();
    const { signal } = this.attempt;

    const drop = () => {
      if (signal.aborted) return;
      this.hangUp();
      this.cutOff.value = true;
      this.after(this.retryMs, () => this.connect());
      this.retryMs = Math.min(this.retryMs * 2, LAST_RETRY_MS);
    };
    const alive = () => {
      if (signal.aborted) return;
      this.cutOff.value = false;
      this.retryMs = FIRST_RETRY_MS;
      this.after(SILENCE_MS, drop);
    };
    const event = (event: Event) => signal.aborted || this.follower.onEvent(event)?.catch(drop);

    this.after(SLOW_MS, () => {
      this.cutOff.value = true;
    });
    try {
      const info = await readDaemon();
      signal.throwIfAborted();
      const after = await this.follower.catchUp(info, signal);
      signal.throwIfAborted();
      this.after(SILENCE_MS, drop);
      await readStream(
        { after, store: info.store, session: this.follower.session },
        { alive, event },
        signal,
      );
    } catch {
      // However it failed, the cure is to connect again.
    }
    drop();
  }
}

async function readDaemon() {
  const info = await api.daemon();
  const known = daemon.peek();
  if (known && known.build !== info.build) location.reload();
  daemon.value = info;
  return info;
}
