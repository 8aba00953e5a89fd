import { signal, untracked } from "@preact/signals";
import { isApiError } from "../../api/http";
import type { Computer } from "../computer/Computer";
import { cachedUnder, deleteCached } from "../computer/cache";
import { computers } from "../computer/computers";
import { revocations } from "../revocations";
import { keysUnder, save } from "../storage";
import { commentsOf, removeComments, sessionsWithComments } from "./comments";
import { forgetCopies } from "./draftFiles";
import { clearDraft, draftAt, draftKey, isEmpty, sessionsWithDrafts, TASK_KEY } from "./drafts";
import { discardPrompts, outbox, outboxOf } from "./outbox";
import { loadQueueEdit, saveQueueEdit, sessionsWithQueueEdits } from "./queueEdits";

export const deletedSessions = signal(new Set<string>());

const GONE = "gone.";

/** The deleted sessions in which something was written and never sent. It is kept until the user has dealt with it. */
export const sessionsWithLeftovers = signal(keysUnder(GONE));

addEventListener("storage", ({ key }) => {
  if (key?.includes(`.${GONE}`)) sessionsWithLeftovers.value = keysUnder(GONE);
});

function markLeftovers(session: string, hasAny: boolean) {
  save(GONE + session, hasAny ? "true" : null);
  const others = sessionsWithLeftovers.peek().filter((other) => other !== session);
  sessionsWithLeftovers.value = hasAny ? [...others, session] : others;
}

function noteDeletion(session: string) {
  const hasDraft = !isEmpty(draftAt(draftKey(session)).peek()) || loadQueueEdit(session) !== null;
  markLeftovers(session, hasDraft || commentsOf(session).peek().length + outboxOf(session).length > 0);
  forgetTranscript(session);
}

export function markDeleted(session: string) {
  deletedSessions.value = new Set(deletedSessions.peek()).add(session);
  untracked(() => noteDeletion(session));
}

/** Finds the drafts, comments and unsent prompts of sessions that no paired computer has any more. */
export function findMissedDeletions() {
  const all = computers.peek();
  const listed = all.flatMap(({ overview }) => overview.sessions.peek() ?? []);
  // A computer that has revoked this device can't be asked, and may well have its sessions still.
  const outOfReach = revocations.peek().flatMap(({ sessions }) => sessions);
  const unsent = outbox.peek().map(({ session }) => session);
  const written = [...sessionsWithDrafts(), ...sessionsWithQueueEdits(), ...sessionsWithComments()];
  for (const session of new Set([...written, ...unsent])) {
    if (listed.some(({ id }) => id === session) || sessionsWithLeftovers.peek().includes(session)) continue;
    if (outOfReach.includes(session)) continue;
    Promise.any(all.map(({ api }) => api.session(session))).catch(({ errors }: AggregateError) => {
      if (errors.every((error) => isApiError(error, "not_found"))) noteDeletion(session);
    });
  }
}

/** Deletes the cached transcripts of sessions that were deleted while the app was disconnected. */
export async function forgetDeletedTranscripts({ device, api, overview }: Computer) {
  for (const session of await cachedUnder(device, "session/")) {
    if (overview.sessions.peek()?.some(({ id }) => id === session)) continue;
    api.session(session).catch((error) => {
      if (isApiError(error, "not_found")) deleteCached(device, `session/${session}`);
    });
  }
}

/** Deletes all that this browser has of a session, whether it was sent or not. */
export function forgetSession(session: string) {
  forgetCopies(draftAt(draftKey(session)).peek().files);
  clearDraft(draftKey(session));
  saveQueueEdit(session, null);
  removeComments(session, commentsOf(session).peek());
  discardPrompts((unsent) => unsent.session === session);
  markLeftovers(session, false);
  forgetTranscript(session);
}

function forgetTranscript(session: string) {
  for (const { device } of computers.peek()) deleteCached(device, `session/${session}`);
}

/** Deletes the writing that belongs to no computer: that of deleted sessions, and the next new session's draft. */
export function forgetLeftovers() {
  const { files } = draftAt(TASK_KEY).peek();
  clearDraft(TASK_KEY);
  forgetCopies(files);
  for (const session of sessionsWithLeftovers.peek()) forgetSession(session);
}
