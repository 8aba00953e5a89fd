import { commentsOf } from "../../data/session/comments";
import { forgetSession } from "../../data/session/deleted";
import { changeDraft, draftAt, draftKey, TASK_KEY } from "../../data/session/drafts";
import { outboxOf } from "../../data/session/outbox";
import { loadQueueEdit } from "../../data/session/queueEdits";
import { withComments } from "../composer/withComments";

const paragraphs = (texts: string[]) => texts.filter((text) => text.trim()).join("\n\n");

/** The unsent prompts, edits, drafts and review comments of these sessions, as one message. */
export function leftoverOf(...sessions: string[]) {
  const all = sessions.map(unsentIn);
  return { text: paragraphs(all.map(({ text }) => text)), files: all.flatMap(({ files }) => files) };
}

function unsentIn(session: string) {
  const [unsent, draft] = [outboxOf(session), draftAt(draftKey(session)).value];
  const written = [loadQueueEdit(session), ...unsent, withComments(draft, commentsOf(session).value)];
  return {
    text: paragraphs(written.map((message) => message?.text ?? "")),
    files: [...unsent.flatMap(({ attachments = [] }) => attachments), ...(draft.files ?? [])],
  };
}

/** Adds a leftover to the draft of the next new session. */
export function moveToNewSession(session: string) {
  const { text, files } = leftoverOf(session);
  const task = draftAt(TASK_KEY).peek();
  changeDraft(TASK_KEY, {
    text: paragraphs([task.text, text]),
    files: [...(task.files ?? []), ...files.map((file) => ({ ...file, pending: true }))],
  });
  forgetSession(session);
}
