import { signal } from "@preact/signals";
import { Http } from "../../api/http";
import { type Api, routes } from "../../api/routes";
import { EventStream } from "../../api/stream";
import type { Event } from "../../api/types";
import { AdaptiveTimeout } from "./AdaptiveTimeout";
import { onWake } from "./wake";

/** A socket is pinged after this long without data. With the shortest timeout, a stall is noticed in 1.5 s. */
const QUIET_MS = 750;
/** A hidden page pings and reconnects this rarely, to save battery while nobody is looking. */
const HIDDEN_QUIET_MS = 10_000;
/** Server-sent events can't be pinged, so they time out. The daemon sends keep-alives more often than this. */
const SILENCE_MS = 20_000;
const DISCONNECTED_AFTER_MS = 3_000;
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 1_000;

/** A position in a daemon's event log: the id of its database, and an event's sequence number. */
export type LogPosition = { store: string; seq: number };

interface Subscriber<Info> {
  /** The session whose events to stream. If unset, all sessions' events are streamed, without agent updates. */
  session?: string;
  /** Makes the first request of each connection, which tells where the daemon's log ends. */
  handshake(api: Api): Promise<Info>;
  /** Fetches the current state before the stream opens. Returns the sequence number to stream after. */
  catchUp(daemon: Info, signal: AbortSignal): Promise<number>;
  /** If this rejects, the connection is dropped, so that reconnecting fetches the state again. */
  onEvent(event: Event): Promise<void> | void;
}

/** Delivers a daemon's events to a subscriber, and reconnects after a lost network, a frozen tab or a restart. */
export class Connection<Info extends LogPosition = LogPosition> {
  readonly disconnected = signal(false);
  /** Use this only for requests that are safe to repeat. They are hedged, and aborted when the connection drops. */
  readonly api = routes(
    new Http(() => ({
      ...this.http.target(),
      signal: this.attempt.signal,
      repeatAfterMs: document.hidden ? undefined : this.timeout.ms,
    })),
  );

  private readonly timeout = new AdaptiveTimeout();
  private readonly stream: EventStream;
  private attempt = new AbortController();
  private timer?: number;
  private retryMs = FIRST_RETRY_MS;

  constructor(
    private http: Http,
    private subscriber: Subscriber<Info>,
  ) {
    this.stream = new EventStream(http);
  }

  /** Connects to the daemon. Returns a function that disconnects. */
  open() {
    const stopWaking = onWake(() => {
      this.timeout.reset();
      this.stream.allowSocketRetry();
      this.connect();
    });
    this.connect();
    return () => {
      stopWaking();
      this.close();
    };
  }

  private close() {
    clearTimeout(this.timer);
    this.attempt.abort();
  }

  private after(ms: number, action: () => void) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }

  private async connect() {
    this.close();
    this.attempt = new AbortController();
    const { signal } = this.attempt;
    const { timeout, subscriber } = this;
    let answered: (() => void) | undefined;

    const drop = () => {
      if (signal.aborted) return;
      this.close();
      this.disconnected.value = true;
      this.after(document.hidden ? HIDDEN_QUIET_MS : this.retryMs, () => this.connect());
      this.retryMs = Math.min(this.retryMs * 2, MAX_RETRY_MS);
    };
    const replaceStalled = () => {
      timeout.backOff();
      this.connect();
    };
    const alive = (ping?: () => void) => {
      if (signal.aborted) return;
      answered?.();
      answered = undefined;
      this.disconnected.value = false;
      this.retryMs = FIRST_RETRY_MS;
      if (!ping) return this.after(SILENCE_MS, drop);
      this.after(document.hidden ? HIDDEN_QUIET_MS : QUIET_MS, () => {
        answered = timeout.startTiming();
        this.after(document.hidden ? HIDDEN_QUIET_MS : timeout.ms, replaceStalled);
        ping();
      });
    };
    const event = (event: Event) => signal.aborted || subscriber.onEvent(event)?.catch(drop);

    this.after(DISCONNECTED_AFTER_MS, () => {
      this.disconnected.value = true;
    });
    try {
      const reached = timeout.startTiming();
      const info = await subscriber.handshake(this.api);
      signal.throwIfAborted();
      reached();
      const after = await subscriber.catchUp(info, signal);
      signal.throwIfAborted();
      this.after(SILENCE_MS, drop);
      const cursor = { after, store: info.store, session: subscriber.session };
      await this.stream.read(cursor, { alive, event }, signal, 2 * timeout.ms);
    } catch {
      // Every failure is handled the same way: drop the connection below, and try again.
    }
    drop();
  }
}
