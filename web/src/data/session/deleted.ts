import { signal } from "@preact/signals";
import { isApiError } from "../../api/http";
import type { Computer } from "../computer/Computer";
import { cachedUnder, deleteCached } from "../computer/cache";
import { computers } from "../computer/computers";
import { commentsOf, removeComments, sessionsWithComments } from "./comments";
import { draftKey, newDraft, saveDraft, sessionsWithDrafts } from "./drafts";
import { discardPrompts, outbox } from "./outbox";

export const deletedSessions = signal(new Set<string>());

export function markDeleted(session: string) {
  deletedSessions.value = new Set(deletedSessions.peek()).add(session);
  forgetSession(session);
}

/** Deletes the drafts, comments and unsent prompts of sessions that no paired computer has any more. */
export function forgetMissedDeletions() {
  const all = computers.peek();
  const listed = all.flatMap(({ overview }) => overview.sessions.peek() ?? []);
  const unsent = outbox.peek().map(({ session }) => session);
  for (const session of new Set([...sessionsWithDrafts(), ...sessionsWithComments(), ...unsent])) {
    if (listed.some(({ id }) => id === session)) continue;
    Promise.any(all.map(({ api }) => api.session(session))).catch(({ errors }: AggregateError) => {
      if (errors.every((error) => isApiError(error, "not_found"))) forgetSession(session);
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

export function forgetSession(session: string) {
  saveDraft(draftKey(session), newDraft(""));
  removeComments(session, commentsOf(session).peek());
  discardPrompts((unsent) => unsent.session === session);
  for (const { device } of computers.peek()) deleteCached(device, `session/${session}`);
}
