import { lookUp, t } from "../i18n";
import { discardPrompt, outboxOf, type Prompt, retryPrompt, type Unsent } from "../state/outbox";
import { IconButton } from "../ui/IconButton";
import { MessageLine } from "./MessageLine";
import type { Attachment } from "./requests";

/** The daemon wants only the ids of attachments, so `files` keeps their names for showing and editing. */
export type Message = Prompt & { files?: Attachment[] };

/** What the computer has yet to confirm. */
export function Outbox({ session, onTakeBack }: { session: string; onTakeBack(message: Message): void }) {
  const all: (Unsent & Message)[] = outboxOf(session);
  if (!all.length) return null;
  return (
    // A send that goes through at once is gone before this fades in.
    <ol
      class={all.some(({ delayed }) => delayed) ? "outbox" : "outbox first-try"}
      aria-label={t.unsent.label}
    >
      {all.map((unsent) => (
        <li key={unsent.id} class="file">
          <span class="row-text">
            <MessageLine text={unsent.text} attachments={unsent.files} />
            <State {...unsent} />
          </span>
          {unsent.refusal && (
            <IconButton icon="retry" label={t.retry} onClick={() => retryPrompt(unsent.id)} />
          )}
          {unsent.delayed && (
            <>
              <IconButton icon="edit" label={t.editing.edit} onClick={() => onTakeBack(unsent)} />
              <IconButton icon="close" label={t.editing.remove} onClick={() => discardPrompt(unsent.id)} />
            </>
          )}
        </li>
      ))}
    </ol>
  );
}

function State({ delayed, refusal }: Unsent) {
  if (!refusal)
    return (
      <span class={delayed ? "detail caution" : "detail"}>
        {delayed ? t.unsent.waiting : t.unsent.sending}
      </span>
    );
  return (
    <span class="detail failure" role="alert">
      {t.composer.notSent} {lookUp(t.refusals, refusal.code) ?? refusal.message}
    </span>
  );
}
