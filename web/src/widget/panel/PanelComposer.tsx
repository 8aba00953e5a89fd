import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import { commentsOf, removeComments } from "../../data/session/comments";
import { latestVersions } from "../../data/session/drafts";
import { CancelButton } from "../../features/composer/CancelButton";
import { MessageField } from "../../features/composer/MessageField";
import { PendingComments } from "../../features/composer/PendingComments";
import { Queue } from "../../features/composer/Queue";
import { SendLater } from "../../features/composer/SendLater";
import { useDraft } from "../../features/composer/useDraft";
import { withComments } from "../../features/composer/withComments";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { useAction } from "../../ui/useAction";
import { ContextChips } from "./ContextChips";
import { conversation, EditedTooLate, sendPrompt, session } from "./chat";
import { context, markSent } from "./context";
import { words } from "./i18n";
import { picking, setPicking } from "./page";
import { permissionMode } from "./settings";
import { keyOf, storedSignal } from "./storedSignal";

/** The ids under which the draft was sent with no success. If an answer was lost, the next attempt replaces that one. */
const attempts = storedSignal<string[]>("attempts", []);

function forgetAttempts() {
  attempts.value = [];
}

type Field = RefObject<HTMLTextAreaElement | null>;
type Props = { field: Field; onSent(id: string): void; onSettings(): void };

export function PanelComposer({ field, onSent, onSettings }: Props) {
  const { draft, edited, rewrite } = useDraft(keyOf("draft"), field);
  const [refusal, setRefusal] = useState("");
  const { busy, run } = useAction(setRefusal);
  useFocusOnReturn(field);

  const current = session.value;
  const comments = current ? commentsOf(current.id).value : [];
  const parts = context.value;
  const mode = permissionMode.value;
  const hasContent = draft.text.trim() !== "" || comments.length > 0;
  // What is written after the composer was emptied is a new message, and no edit.
  useEffect(() => (hasContent ? undefined : forgetAttempts()), [hasContent]);

  /** The draft is cleared only once the daemon has accepted it. Its id makes sending it again harmless. */
  async function send(notBefore?: string) {
    setRefusal("");
    const { id, text } = withComments(draft, comments);
    const replaces = attempts.peek().filter((attempt) => attempt !== id);
    attempts.value = latestVersions([...replaces, id]);
    try {
      await sendPrompt({
        id,
        text,
        notBefore,
        replaces: replaces.length ? replaces : undefined,
        context: Object.values(parts).some(Boolean) ? parts : undefined,
      });
    } catch (error) {
      if (!(error instanceof EditedTooLate)) throw error;
      forgetAttempts();
      return setRefusal(`${t.unsent.editedTooLate} ${t.unsent.sendAgain}`);
    }
    forgetAttempts();
    rewrite((typed) => (typed.startsWith(draft.text) ? typed.slice(draft.text.length) : typed));
    markSent(parts);
    if (current) removeComments(current.id, comments);
    onSent(id);
  }

  return (
    <>
      {current && (
        <Queue key={current.id} session={current} onSendAsNew={({ id, text }) => sendPrompt({ id, text })} />
      )}
      {current && <PendingComments session={current.id} comments={comments} />}
      <ContextChips context={parts}>
        <button
          type="button"
          class="pill picker"
          aria-pressed={picking.value}
          onClick={() => setPicking(!picking.value)}
        >
          <Icon name="pick" />
          {words.pick}
        </button>
        {mode !== "default" && (
          <button type="button" class="pill mode" title={words.modes[mode].effect} onClick={onSettings}>
            <Icon name="shield" />
            {words.modes[mode].name}
          </button>
        )}
      </ContextChips>
      {refusal && (
        <p class="send-error" role="alert">
          {t.composer.notSent} {refusal}
        </p>
      )}
      <div class="composer">
        {current && (
          <CancelButton session={current} mayBeWorking={conversation.value?.mayBeWorking.value ?? false} />
        )}
        <MessageField
          field={field}
          aria-busy={busy}
          text={draft.text}
          canSend={!busy && hasContent}
          onSend={() => run(send)}
          placeholder={current?.title == null ? words.first : t.composer.followUp}
          onInput={(event) => edited(event.currentTarget.value)}
        >
          {current && hasContent && (
            <SendLater session={current} iconOnly disabled={busy} onSend={(time) => run(() => send(time))} />
          )}
        </MessageField>
      </div>
    </>
  );
}

/** Focuses the field when the panel gets the focus, but never takes the focus away from the dev page. */
function useFocusOnReturn(field: Field) {
  useEffect(() => {
    function focus() {
      const unclaimed = document.activeElement?.matches("body, .picker[aria-pressed=false]");
      if (document.hasFocus() && unclaimed) field.current?.focus();
    }
    focus();
    addEventListener("focus", focus);
    return () => removeEventListener("focus", focus);
  }, [picking.value]);
}
