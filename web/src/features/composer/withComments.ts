import type { Comment } from "../../data/session/comments";
import type { Draft } from "../../data/session/drafts";
import { t } from "../../ui/i18n";

/** Adds diff comments to a draft. The id is derived from its parts' ids, so sending it twice runs it only once. */
export function withComments(draft: Draft, comments: Comment[]): Draft {
  if (!comments.length) return draft;
  const typed = draft.text.trim() ? [draft] : [];
  const id = [...typed, ...comments].reduce((mixed, part) => mixed ^ BigInt(`0x${part.id}`), 0n);
  const paragraphs = [...typed.map(({ text }) => text.trimEnd()), t.comments.lead, ...comments.map(asText)];
  return { id: id.toString(16), text: paragraphs.join("\n\n") };
}

const asText = ({ path, line, removed, quote, text }: Comment) =>
  `${path}:${line}${removed ? ` (${t.comments.removedLine})` : ""}\n> ${quote}\n${text}`;
