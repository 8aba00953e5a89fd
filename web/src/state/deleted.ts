import { signal } from "@preact/signals";
import { api, isRefusal } from "../api/client";
import type { Session } from "../api/types";
import { commentsOf, removeComments, sessionsWithComments } from "./comments";
import { newDraft, saveDraft, sessionsWithDrafts } from "./drafts";

export const deletedSessions = signal(new Set<string>());

export function markDeleted(session: string) {
  deletedSessions.value = new Set(deletedSessions.peek()).add(session);
  forgetUnsent(session);
}

/** Drops what was written for sessions that were deleted while this device was away. */
export function forgetMissedDeletions(listed: Session[]) {
  for (const session of new Set([...sessionsWithDrafts(), ...sessionsWithComments()])) {
    if (listed.some(({ id }) => id === session)) continue;
    api.session(session).catch((error) => isRefusal(error, "not_found") && forgetUnsent(session));
  }
}

function forgetUnsent(session: string) {
  saveDraft(session, newDraft(""));
  removeComments(session, commentsOf(session).peek());
}
