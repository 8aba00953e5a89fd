import {
  needsConfirming,
  outboxOf,
  retryPrompt,
  type UnsentPrompt,
  wasEditedTooLate,
  withdrawPrompt,
} from "../../data/session/outbox";
import { IconButton } from "../../ui/IconButton";
import { formatTime, t } from "../../ui/i18n";
import { refusalMessage } from "../../ui/useAction";
import { fileProblem } from "../attachments/uploads";
import { MessageLine } from "./MessageLine";

/** Lists a session's prompts that the daemon hasn't confirmed yet. */
export function Outbox({ session, onTakeBack }: { session: string; onTakeBack(unsent: UnsentPrompt): void }) {
  const all = outboxOf(session);
  if (!all.length) return null;
  const blocked = all.some(({ refusal }) => refusal);
  return (
    // `first-try` fades the list in after a delay, so that a prompt which is sent quickly never appears in it.
    <ol
      class={all.some(({ delayed }) => delayed) ? "outbox" : "outbox first-try"}
      aria-label={t.unsent.label}
    >
      {all.map((unsent) => (
        <li key={unsent.id} class="file">
          <span class="row-text">
            <MessageLine text={unsent.text} attachments={unsent.attachments} />
            {unsent.notBefore && <span class="detail">{t.later.at(formatTime(unsent.notBefore))}</span>}
            <SendStatus unsent={unsent} blocked={blocked} />
          </span>
          {unsent.refusal && (
            <IconButton
              icon={needsConfirming(unsent) ? "up" : "retry"}
              label={retryLabel(unsent)}
              onClick={() => retryPrompt(unsent)}
            />
          )}
          {(unsent.delayed || blocked) && (
            <>
              <IconButton icon="edit" label={t.editing.edit} onClick={() => onTakeBack(unsent)} />
              <IconButton icon="close" label={t.editing.remove} onClick={() => withdrawPrompt(unsent)} />
            </>
          )}
        </li>
      ))}
    </ol>
  );
}

function retryLabel(unsent: UnsentPrompt) {
  if (needsConfirming(unsent)) return t.unsent.sendNow;
  return wasEditedTooLate(unsent) ? t.unsent.sendAnyway : t.retry;
}

/** `blocked` is true if one of the session's prompts was refused, which holds up the others. */
function SendStatus({ unsent, blocked }: { unsent: UnsentPrompt; blocked: boolean }) {
  const { delayed, refusal } = unsent;
  if (!refusal && blocked) return <span class="detail caution">{t.unsent.behind}</span>;
  if (!refusal && delayed) return <span class="detail caution">{t.unsent.waiting}</span>;
  if (!refusal) return <span class="detail">{t.unsent.sending}</span>;
  if (needsConfirming(unsent))
    return (
      <span class="detail caution" role="alert">
        {t.unsent.unconfirmed}
      </span>
    );
  return (
    <span class="detail failure" role="alert">
      {t.composer.notSent}{" "}
      {wasEditedTooLate(unsent) ? t.unsent.editedTooLate : (fileProblem(refusal) ?? refusalMessage(refusal))}
    </span>
  );
}
