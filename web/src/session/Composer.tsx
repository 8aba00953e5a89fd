import type { RefObject } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Delivery, Session } from "../api/types";
import { t } from "../i18n";
import { commentsOf, removeComments, withComments } from "../state/comments";
import { discardPrompt, enqueue, type Unsent } from "../state/outbox";
import { belongsToComposition } from "../ui/composition";
import { Icon } from "../ui/Icon";
import { toast } from "../ui/Toast";
import { useAction } from "../ui/useAction";
import { AttachButton } from "./attachments/AttachButton";
import { UploadList } from "./attachments/UploadList";
import { uploadsOf } from "./attachments/uploads";
import { useDroppedFiles } from "./attachments/useDroppedFiles";
import { FollowUps } from "./FollowUps";
import { Outbox } from "./Outbox";
import { PendingComments } from "./PendingComments";
import { Suggestions, suggestedBy } from "./Suggestions";
import { useCompletion } from "./useCompletion";
import { useDraft } from "./useDraft";
import "../styles/attachments.css";
import "../styles/compose.css";

const DELIVERIES: Delivery[] = ["queue", "steer", "interrupt"];
/** Enough text to fill the field at its tallest. */
const SIZING_CHARS = 2_000;

const hasKeyboard = matchMedia("(pointer: fine)");

type Props = { session: Session; mayBeWorking: boolean; field: RefObject<HTMLTextAreaElement | null> };

export function Composer({ session, mayBeWorking, field }: Props) {
  const { draft, edited, rewrite } = useDraft(session.id, field);
  const completion = useCompletion(session.id, field, edited);
  const uploads = uploadsOf(session.id);
  const attach = (files: File[]) => uploads.add(files);
  const dropping = useDroppedFiles(attach);
  const [chosen, setChosen] = useState<Delivery>("queue");
  const cancelling = useAction();

  const inTurn = session.status === "running" || session.status === "waiting";
  const aboutToRun = session.status === "starting" && session.queue.some(({ held }) => !held);
  const canCancel = inTurn || aboutToRun || mayBeWorking;
  const cancelLabel = mayBeWorking ? t.composer.cancelWork : t.composer.cancel;
  const comments = commentsOf(session.id).value;
  const attached = uploads.all.value;
  const hasContent = draft.text.trim() !== "" || comments.length > 0 || attached.length > 0;
  const canSend = hasContent && attached.every(({ attachment }) => attachment);

  function send() {
    if (!canSend) return;
    const { id, text } = withComments({ id: draft.id, text: rewrite(() => "") }, comments);
    enqueue(session.id, { id, text, attachments: uploads.attachments, delivery: inTurn ? chosen : "queue" });
    uploads.remove(attached);
    removeComments(session.id, comments);
    completion.look();
    setChosen("queue");
  }

  /** It leaves the outbox, so that it can't be sent in mid-edit. */
  function takeBack({ id, text, attachments = [], delivery }: Unsent) {
    rewrite((typed) => [text, typed].filter(Boolean).join("\n\n"));
    uploads.restore(attachments);
    discardPrompt(id);
    setChosen(delivery);
    field.current?.focus();
  }

  async function cancel() {
    await api.cancel(session.id);
    // No turn ends, so nothing else would show that the tap was taken.
    if (mayBeWorking) toast(t.composer.cancelSent);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (belongsToComposition(event)) return;
    if (completion.takes(event)) return event.preventDefault();
    if (event.key !== "Enter") return;
    if (event.shiftKey || !(hasKeyboard.matches || event.metaKey || event.ctrlKey)) return;
    event.preventDefault();
    send();
  }

  function onPaste(event: ClipboardEvent) {
    const pasted = event.clipboardData;
    // Office programs add a picture of the text that was copied.
    if (!pasted?.files.length || (pasted.getData("text/plain") && pasted.getData("text/html"))) return;
    event.preventDefault();
    attach([...pasted.files]);
  }

  return (
    <>
      <Outbox session={session.id} onTakeBack={takeBack} />
      <PendingComments session={session.id} comments={comments} />
      <UploadList session={session.id} />
      {attached.some(({ error }) => error) && <p class="detail centered">{t.attachments.unfinished}</p>}
      {dropping && <p class="drop-hint">{t.attachments.drop}</p>}
      {inTurn && hasContent && !completion.suggestions.length && (
        <DeliveryPicker chosen={chosen} onChoose={setChosen} />
      )}
      {!hasContent && session.title != null && <FollowUps session={session.id} />}
      <Suggestions completion={completion} />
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
            onInput={(event) => {
              edited(event.currentTarget.value);
              completion.look();
            }}
            onClick={completion.look}
            onKeyUp={({ key }) => key !== "Escape" && completion.look()}
            onKeyDown={onKeyDown}
            onPaste={onPaste}
            {...suggestedBy(completion)}
          />
          <AttachButton onFiles={attach} />
        </div>
        <button
          type="button"
          class="round primary"
          aria-label={t.composer.send}
          disabled={!canSend}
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
