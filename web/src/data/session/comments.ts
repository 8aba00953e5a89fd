import { type Signal, signal } from "@preact/signals";
import { t } from "../../ui/i18n";
import { keysUnder, loadJson, save } from "../storage";
import { type Draft, randomId } from "./drafts";

/** A line of a diff. `path` is as the agent would name it, and a removed line has its old number. */
export type Place = { path: string; line: number; removed: boolean; quote: string };
export type Comment = Place & { id: string; text: string };

const bySession = new Map<string, Signal<Comment[]>>();

const read = (session: string) => loadJson<Comment[]>(`comments.${session}`) ?? [];

// Another tab may add a comment, or send them all.
addEventListener("storage", () => {
  for (const [session, comments] of bySession) comments.value = read(session);
});

export const sessionsWithComments = () => keysUnder("comments.");

/** The comments that wait for a session's next follow-up. */
export function commentsOf(session: string) {
  const comments = bySession.get(session) ?? signal(read(session));
  bySession.set(session, comments);
  return comments;
}

export const isAt = (comment: Comment, { path, line, removed, quote }: Place) =>
  comment.path === path && comment.line === line && comment.removed === removed && comment.quote === quote;

/** Replaces any comment on the same line. */
export function putComment(session: string, place: Place, text: string) {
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

function store(session: string, comments: Comment[]) {
  save(`comments.${session}`, comments.length ? JSON.stringify(comments) : null);
  commentsOf(session).value = comments;
}

/** The follow-up to send. Its id comes from those of its parts, so sending the same again runs it once. */
export function withComments(draft: Draft, comments: Comment[]): Draft {
  if (!comments.length) return draft;
  const typed = draft.text.trim() ? [draft] : [];
  const id = [...typed, ...comments].reduce((mixed, part) => mixed ^ BigInt(`0x${part.id}`), 0n);
  const paragraphs = [...typed.map(({ text }) => text.trimEnd()), t.comments.lead, ...comments.map(asText)];
  return { id: id.toString(16), text: paragraphs.join("\n\n") };
}

const asText = ({ path, line, removed, quote, text }: Comment) =>
  `${path}:${line}${removed ? ` (${t.comments.removedLine})` : ""}\n> ${quote}\n${text}`;
