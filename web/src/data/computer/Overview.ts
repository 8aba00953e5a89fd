import { batch, signal } from "@preact/signals";
import type { Api } from "../../api/routes";
import type { Agent, Approval, Session, SessionList } from "../../api/types";
import { coalesce } from "../coalesce";
import { readCache, writeCache } from "./cache";
import { needsAPerson } from "./needsAPerson";

const PAGE = 30;

type Snapshot = { sessions: Session[]; approvals: Approval[]; agents: Agent[] };

/** A computer's sessions, inbox and agents. */
export class Overview {
  /** Null until it is first read or recalled. */
  readonly sessions = signal<Session[] | null>(null);
  readonly hasMore = signal(false);
  readonly approvals = signal<Approval[]>([]);
  readonly agents = signal<Agent[]>([]);
  readonly configError = signal<string | null>(null);
  /** Whether it has come from the daemon, and not only from the cache. */
  readonly isLive = signal(false);

  /** When the request for what is shown began. Anything newer may be missing from it. */
  readAt = 0;

  private pagesWanted = 1;

  constructor(
    private device: string,
    private api: Api,
  ) {}

  refresh = coalesce(async () => {
    const { api } = this;
    const began = Date.now();
    const [listed, inbox, offered] = await Promise.all([this.readSessions(), api.approvals(), api.agents()]);
    const snapshot = {
      sessions: listed.sessions,
      approvals: inbox.approvals.filter(needsAPerson),
      agents: offered.agents,
    };
    this.readAt = began;
    batch(() => {
      this.show(snapshot);
      this.hasMore.value = listed.next != null;
      this.configError.value = offered.configError ?? null;
      this.isLive.value = true;
    });
    writeCache(this.device, "overview", snapshot);
  });

  async restore() {
    const snapshot = await readCache<Snapshot>(this.device, "overview");
    if (snapshot && !this.isLive.peek()) batch(() => this.show(snapshot));
  }

  showMore() {
    this.pagesWanted++;
    return this.refresh();
  }

  private show({ sessions, approvals, agents }: Snapshot) {
    this.sessions.value = sessions;
    this.approvals.value = approvals;
    this.agents.value = agents;
  }

  /** Activity reorders the list, so every page shown is read again from the top. */
  private async readSessions(): Promise<SessionList> {
    const found = new Map<string, Session>();
    let next: SessionList["next"] = null;
    for (let count = 0; count < this.pagesWanted; count++) {
      const page = await this.api.sessions({ limit: PAGE, before: next ?? undefined });
      for (const session of page.sessions) found.set(session.id, session);
      next = page.next;
      if (next == null) break;
    }
    return { sessions: [...found.values()], next };
  }
}
