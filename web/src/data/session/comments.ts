import { type Signal, signal } from "@preact/signals";
import { keysUnder, loadJson, save } from "../storage";
import { randomId } from "./drafts";

/** A line of a diff. `path` is relative to the agent's folder, and a removed line has its old line number. */
export type DiffLocation = { path: string; line: number; removed: boolean; quote: string };
export type Comment = DiffLocation & { id: string; text: string };

const bySession = new Map<string, Signal<Comment[]>>();

const read = (session: string) => loadJson<Comment[]>(`comments.${session}`) ?? [];

// Another tab may have added a comment, or sent them all.
addEventListener("storage", () => {
  for (const [session, comments] of bySession) comments.value = read(session);
});

export const sessionsWithComments = () => keysUnder("comments.");

/** The diff comments that will be sent with a session's next prompt. */
export function commentsOf(session: string) {
  const comments = bySession.get(session) ?? signal(read(session));
  bySession.set(session, comments);
  return comments;
}

export const isAt = (comment: Comment, { path, line, removed, quote }: DiffLocation) =>
  comment.path === path && comment.line === line && comment.removed === removed && comment.quote === quote;

/** Saves a comment, replacing any other on the same line. */
export function putComment(session: string, place: DiffLocation, text: string) {
  const others = commentsOf(session)
    .peek()
    .filter((comment) => !isAt(comment, place));
  store(session, [...others, { ...place, id: randomId(), text }]);
}

export function removeComments(session: string, gone: Comment[]) {
  store(
    session,
    commentsOf(session)
      .peek()
      .filter((comment) => !gone.some(({ id }) => id === comment.id)),
  );
}

/** Gives one session's comments to another. Two tabs may both do this, and no comment is doubled. */
export function moveComments(from: string, to: string) {
  const moved = commentsOf(from).peek();
  if (!moved.length) return;
  removeComments(to, moved);
  store(to, [...moved, ...commentsOf(to).peek()]);
  store(from, []);
}

function store(session: string, comments: Comment[]) {
  save(`comments.${session}`, comments.length ? JSON.stringify(comments) : null);
  commentsOf(session).value = comments;
}
