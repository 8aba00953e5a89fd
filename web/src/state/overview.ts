import { batch, computed, signal } from "@preact/signals";
import { api } from "../api/client";
import type { Agent, Approval, Event, Session, SessionApproval, SessionList } from "../api/types";
import { catchUpAnnouncements, isAnnouncement, refreshAnnouncements } from "./announcements";
import { coalesce } from "./coalesce";
import { forgetMissedDeletions, markDeleted } from "./deleted";
import { Link } from "./link";

const PAGE = 30;

/** Null until it is first read. */
export const sessions = signal<Session[] | null>(null);
export const hasMoreSessions = signal(false);
export const approvals = signal<SessionApproval[]>([]);
export const agents = signal<Agent[]>([]);
/** The demo comes last. */
export const offeredAgents = computed(() => agents.value.toSorted((a, b) => Number(a.demo) - Number(b.demo)));
export const configError = signal<string | null>(null);
export const lastEvent = signal<Event | null>(null);

let pagesWanted = 1;

const needsAPerson = (approval: Approval): approval is SessionApproval =>
  approval.session !== null && approval.verdict.action === "ask";

export const findAgent = (id: string) => agents.value.find((agent) => agent.id === id);

export const agentName = (id: string) => findAgent(id)?.name ?? id;

export const refreshOverview = coalesce(async () => {
  const [listed, inbox, offered] = await Promise.all([readSessions(), api.approvals(), api.agents()]);
  batch(() => {
    sessions.value = listed.sessions;
    hasMoreSessions.value = listed.next != null;
    approvals.value = inbox.approvals.filter(needsAPerson);
    agents.value = offered.agents;
    configError.value = offered.configError ?? null;
  });
});

/** For a screen that shows the config, whose edits are no events. A failure is the link's to report. */
export function refreshQuietly() {
  refreshOverview().catch(() => {});
}

export function showMoreSessions() {
  pagesWanted++;
  return refreshOverview();
}

/** Activity reorders the list, so every page shown is read again from the top. */
async function readSessions(): Promise<SessionList> {
  const found = new Map<string, Session>();
  let next: SessionList["next"] = null;
  for (let count = 0; count < pagesWanted; count++) {
    const page = await api.sessions(PAGE, next);
    for (const session of page.sessions) found.set(session.id, session);
    next = page.next;
    if (next == null) break;
  }
  return { sessions: [...found.values()], next };
}

export const overviewLink = new Link({
  async catchUp(daemon) {
    await Promise.all([refreshOverview(), catchUpAnnouncements(daemon)]);
    forgetMissedDeletions(sessions.peek() ?? []);
    return daemon.seq;
  },
  async onEvent(event) {
    lastEvent.value = event;
    if (event.type === "session_deleted") markDeleted(event.sessionId);
    await Promise.all([refreshOverview(), isAnnouncement(event) && refreshAnnouncements()]);
  },
});
