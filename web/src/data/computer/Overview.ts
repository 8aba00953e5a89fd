import { batch, computed, signal } from "@preact/signals";
import type { Api } from "../../api/routes";
import type { Agent, Approval, Session, SessionList, Wording } from "../../api/types";
import { coalesce } from "../coalesce";
import { projectOf } from "../projectOf";
import { load, save } from "../storage";
import { readCache, writeCache } from "./cache";
import { needsAPerson } from "./needsAPerson";

const PAGE = 30;
const MOST_STOPPED = 100;

/** The demo is our own agent, so its name is translated. It is set once the dictionary has loaded. */
export const demoName = signal("");

type Snapshot = { sessions: Session[]; stopped: Session[]; approvals: Approval[]; agents: Agent[] };

/** The lists that the app shows for one computer: its sessions, pending approvals and agents. */
export class Overview {
  /** Null until the sessions are first loaded, from the daemon or from the cache. */
  readonly sessions = signal<Session[] | null>(null);
  /** Whether the daemon has older sessions than those in `sessions`. */
  readonly hasMore = signal(false);
  /** The project whose sessions Home lists, if the user has chosen one of this computer's. */
  readonly project = signal<string | null>(null);
  /** That project's sessions. Until the daemon has listed them, they are picked from `sessions`. */
  readonly inProject = computed(() => {
    const { sessions, next } = this.projectPages.value ?? { sessions: this.sessions.value ?? [], next: null };
    return {
      sessions: sessions.filter((session) => projectOf(session) === this.project.value),
      hasMore: next != null,
    };
  });
  /** The sessions that stopped early and need the user, even those that are older than the pages shown. */
  readonly stopped = signal<Session[]>([]);
  readonly approvals = signal<Approval[]>([]);
  private readonly offered = signal<Agent[]>([]);
  readonly agents = computed(() =>
    this.offered.value.map((agent) => (agent.demo ? { ...agent, name: demoName.value } : agent)),
  );
  readonly configError = signal<{ message: string; wording?: Wording | null } | null>(null);
  /** Whether the lists have been loaded from the daemon, and not only from the cache. */
  readonly isLive = signal(false);

  /** When the request for the current lists started. Anything that happened later may be missing from them. */
  readAt = 0;

  private readonly projectPages = signal<SessionList | null>(null);
  private pagesWanted = 1;

  constructor(
    private device: string,
    private api: Api,
  ) {
    this.project.value = load(`${device}.project`);
  }

  refresh = coalesce(async () => {
    const { api } = this;
    const began = Date.now();
    const project = this.project.peek();
    const [listed, inbox, offered, ofProject] = await Promise.all([
      this.readSessions(),
      api.approvals(),
      api.agents(),
      project ? this.readSessions(project) : null,
    ]);
    const { sessions: candidates } =
      listed.next == null ? listed : await api.sessions({ limit: MOST_STOPPED, attention: "only" });
    const snapshot = {
      sessions: listed.sessions,
      stopped: candidates.filter(({ attention }) => attention),
      approvals: inbox.approvals.filter(needsAPerson),
      agents: offered.agents,
    };
    this.readAt = began;
    batch(() => {
      this.show(snapshot);
      this.hasMore.value = listed.next != null;
      if (project === this.project.peek()) this.projectPages.value = ofProject;
      const { configError: message, configErrorWording: wording } = offered;
      this.configError.value = message ? { message, wording } : null;
      this.isLive.value = true;
    });
    writeCache(this.device, "overview", snapshot);
  });

  async restore() {
    const snapshot = await readCache<Snapshot>(this.device, "overview");
    if (snapshot && !this.isLive.peek()) batch(() => this.show(snapshot));
  }

  chooseProject(project: string | null) {
    save(`${this.device}.project`, project);
    batch(() => {
      this.project.value = project;
      this.projectPages.value = null;
    });
    // The connection reports any failure, and refreshes when it is back.
    if (project) this.refresh().catch(() => {});
  }

  showMore() {
    this.pagesWanted++;
    return this.refresh();
  }

  private show({ sessions, stopped, approvals, agents }: Snapshot) {
    this.sessions.value = sessions;
    this.stopped.value = stopped;
    this.approvals.value = approvals;
    this.offered.value = agents;
  }

  /** Fetches every page shown so far, starting at the first, because activity changes the order of sessions. */
  private async readSessions(cwd?: string): Promise<SessionList> {
    const found = new Map<string, Session>();
    let next: SessionList["next"] = null;
    for (let count = 0; count < this.pagesWanted; count++) {
      const page = await this.api.sessions({ limit: PAGE, before: next ?? undefined, cwd });
      for (const session of page.sessions) found.set(session.id, session);
      next = page.next;
      if (next == null) break;
    }
    return { sessions: [...found.values()], next };
  }
}
