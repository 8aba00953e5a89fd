import type { RefObject } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Delivery, Session } from "../api/types";
import { t } from "../i18n";
import { commentsOf, removeComments, withComments } from "../state/comments";
import { Icon } from "../ui/Icon";
import { toast } from "../ui/Toast";
import { useAction } from "../ui/useAction";
import { FollowUps } from "./FollowUps";
import { PendingComments } from "./PendingComments";
import { useDraft } from "./useDraft";

const DELIVERIES: Delivery[] = ["queue", "steer", "interrupt"];
/** Enough text to fill the field at its tallest. */
const SIZING_CHARS = 2_000;

const hasKeyboard = matchMedia("(pointer: fine)");

type Props = { session: Session; mayBeWorking: boolean; field: RefObject<HTMLTextAreaElement | null> };

export function Composer({ session, mayBeWorking, field }: Props) {
  const { draft, edited, sent } = useDraft(session.id, field);
  const [chosen, setChosen] = useState<Delivery>("queue");
  const [error, setError] = useState("");
  const sending = useAction(setError);
  const cancelling = useAction();

  const inTurn = session.status === "running" || session.status === "waiting";
  const aboutToRun = session.status === "starting" && session.queue.some(({ held }) => !held);
  const canCancel = inTurn || aboutToRun || mayBeWorking;
  const cancelLabel = mayBeWorking ? t.composer.cancelWork : t.composer.cancel;
  const comments = commentsOf(session.id).value;
  const hasText = draft.text.trim() !== "" || comments.length > 0;

  function send() {
    if (!hasText) return;
    sending.run(async () => {
      setError("");
      await api.prompt(session.id, withComments(draft, comments), inTurn ? chosen : "queue");
      sent(draft);
      removeComments(session.id, comments);
      setChosen("queue");
    });
  }

  async function cancel() {
    await api.cancel(session.id);
    // No turn ends, so nothing else would show that the tap was taken.
    if (mayBeWorking) toast(t.composer.cancelSent);
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends a composition before its Enter arrives, and marks that Enter only by the key code.
    if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
    if (event.shiftKey || !(hasKeyboard.matches || event.metaKey || event.ctrlKey)) return;
    event.preventDefault();
    send();
  }

  return (
    <>
      <PendingComments session={session.id} comments={comments} />
      {inTurn && hasText && <DeliveryPicker chosen={chosen} onChoose={setChosen} />}
      {!hasText && session.title != null && <FollowUps session={session.id} />}
      {error && (
        <p class="send-error" role="alert">
          {t.composer.notSent} {error}
        </p>
      )}
      <div class="composer">
        {canCancel && (
          <button
            type="button"
            class="round"
            aria-label={cancelLabel}
            title={cancelLabel}
            disabled={cancelling.busy}
            onClick={() => cancelling.run(cancel)}
          >
            <Icon name="square" />
          </button>
        )}
        <div class="grow" data-text={draft.text.slice(0, SIZING_CHARS)}>
          <textarea
            ref={field}
            rows={1}
            aria-label={t.composer.label}
            placeholder={session.title == null ? t.composer.first : t.composer.followUp}
            onInput={(event) => edited(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
        </div>
        <button
          type="button"
          class="round primary"
          aria-label={t.composer.send}
          disabled={!hasText || sending.busy}
          onClick={send}
        >
          <Icon name="up" />
        </button>
      </div>
    </>
  );
}

function DeliveryPicker({ chosen, onChoose }: { chosen: Delivery; onChoose(delivery: Delivery): void }) {
  return (
    <fieldset class="delivery" aria-label={t.composer.delivery}>
      <div class="segments">
        {DELIVERIES.map((delivery) => (
          <button
            key={delivery}
            type="button"
            aria-pressed={delivery === chosen}
            // Focus stays in the field, and so the keyboard stays up.
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => onChoose(delivery)}
          >
            {t.delivery[delivery].name}
          </button>
        ))}
      </div>
      <p class="detail centered">{t.delivery[chosen].effect}</p>
    </fieldset>
  );
}
