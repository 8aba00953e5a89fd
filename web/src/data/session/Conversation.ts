import { batch, computed, signal } from "@preact/signals";
import { type Http, isApiError } from "../../api/http";
import { type Api, routes } from "../../api/routes";
import type { Event, Session } from "../../api/types";
import { fields } from "../../api/untrustedJson";
import { coalesce } from "../coalesce";
import { Connection, type LogPosition } from "../computer/Connection";
import { actedSinceTurn, fold, type Item, prepend } from "./fold";

/** Streamed events are rendered in batches this far apart, which leaves time to handle typing and scrolling. */
const DRAW_MS = 80;
/** If the first page of the transcript takes longer than this to load, the cached copy is shown meanwhile. */
const SHOW_CACHE_AFTER_MS = 300;
const WRITE_CACHE_AFTER_MS = 1_000;

/** How a conversation reaches its daemon and its cache. The app and the widget's panel each supply their own. */
export interface ConversationSource {
  http: Http;
  handshake(api: Api): Promise<LogPosition>;
  /** Runs with every refresh of the session, to fetch other data that must be equally up to date. */
  onRefresh?(api: Api): Promise<void>;
  /** Reads the cached session and transcript, to show while the daemon can't be reached. */
  readCache?(): Promise<{ session?: Session; items?: Item[] }>;
  writeCache?(session: Session, items: Item[]): void;
}

/** An open session: its state, and the loaded part of its transcript, both kept up to date by events. */
export class Conversation {
  readonly session = signal<Session | null>(null);
  readonly missing = signal(false);
  /** The transcript's items. Null until the first page is loaded. */
  readonly items = signal<Item[] | null>(null);
  /** The cursor for loading the previous page, or null if the transcript is loaded back to its start. */
  readonly before = signal<number | null>(null);
  /** Whether the agent seems to be working between turns. The session's status says "idle" in that case. */
  readonly mayBeWorking = computed(
    () => this.session.value?.status === "idle" && actedSinceTurn(this.items.value ?? []),
  );
  readonly connection: Connection;

  private cursor: LogPosition | null = null;
  private undrawn: Event[] = [];
  private cacheTimer?: number;

  constructor(
    readonly id: string,
    private source: ConversationSource,
  ) {
    this.connection = new Connection(source.http, {
      session: id,
      handshake: source.handshake,
      catchUp: (daemon, signal) => this.catchUp(daemon, signal),
      onEvent: (event) => this.receive(event),
    });
    setTimeout(() => this.cursor || this.readCache(), SHOW_CACHE_AFTER_MS);
  }

  async loadEarlier() {
    const { cursor } = this;
    const before = this.before.peek();
    if (before === null) return;
    const page = await routes(this.source.http).transcript(this.id, before);
    if (cursor !== this.cursor || before !== this.before.peek()) return;
    batch(() => {
      this.items.value = prepend(page.events, this.items.peek() ?? []);
      this.before.value = page.before ?? null;
    });
  }

  refresh = coalesce(async () => {
    const { api } = this.connection;
    const [session] = await Promise.all([
      api.session(this.id).catch(this.noteIfMissing),
      this.source.onRefresh?.(api),
    ]);
    this.session.value = session;
    this.writeCacheSoon();
  });

  private noteIfMissing = (error: unknown): never => {
    if (isApiError(error, "not_found")) this.missing.value = true;
    throw error;
  };

  private async readCache() {
    const cached = await this.source.readCache?.();
    if (this.cursor) return;
    batch(() => {
      this.session.value ??= cached?.session ?? null;
      this.items.value = cached?.items ?? null;
    });
  }

  private writeCache() {
    const [session, items] = [this.session.peek(), this.items.peek()];
    if (this.cursor && session && items) this.source.writeCache?.(session, items);
  }

  private writeCacheSoon() {
    this.cacheTimer ??= setTimeout(() => {
      this.cacheTimer = undefined;
      this.writeCache();
    }, WRITE_CACHE_AFTER_MS);
  }

  private async catchUp(daemon: LogPosition, signal: AbortSignal) {
    // Resume from our cursor, unless the database was replaced or restored. Then it points at other events.
    const { cursor } = this;
    if (cursor?.store === daemon.store && cursor.seq <= daemon.seq) {
      await this.refresh();
      return cursor.seq;
    }

    const [page] = await Promise.all([
      this.connection.api.transcript(this.id).catch(this.noteIfMissing),
      this.refresh(),
    ]);
    signal.throwIfAborted();
    this.cursor = { store: daemon.store, seq: page.seq };
    this.undrawn = [];
    batch(() => {
      this.items.value = fold([], page.events);
      this.before.value = page.before ?? null;
    });
    this.writeCache();
    // The page may be newer than the session that was fetched in parallel, so fetch the session again.
    if (page.seq > daemon.seq) await this.refresh();
    return page.seq;
  }

  private receive(event: Event) {
    if (this.cursor) this.cursor.seq = event.seq;
    if (this.undrawn.push(event) === 1) setTimeout(() => this.draw(), DRAW_MS);
    if (event.type !== "update" || fields(event.update).sessionUpdate === "usage_update")
      return this.refresh();
  }

  private draw() {
    this.items.value = fold(this.items.peek() ?? [], this.undrawn.splice(0));
    this.writeCacheSoon();
  }
}
