import type { RefObject } from "preact";
import { useState } from "preact/hooks";
import type { Delivery, Session } from "../../api/types";
import { commentsOf, removeComments } from "../../data/session/comments";
import { draftKey, randomId } from "../../data/session/drafts";
import { discardPrompt, enqueue, type UnsentPrompt } from "../../data/session/outbox";
import { t } from "../../ui/i18n";
import { AttachButton } from "../attachments/AttachButton";
import { UploadList } from "../attachments/UploadList";
import { uploadsOf } from "../attachments/uploads";
import { useDroppedFiles } from "../attachments/useDroppedFiles";
import { CancelButton, isInTurn } from "./CancelButton";
import { FollowUps } from "./FollowUps";
import { MessageField } from "./MessageField";
import { Outbox } from "./Outbox";
import { PendingComments } from "./PendingComments";
import { Queue } from "./Queue";
import { comboboxProps, Suggestions } from "./Suggestions";
import { useCompletion } from "./useCompletion";
import { useDraft } from "./useDraft";
import { withComments } from "./withComments";

const DELIVERIES: Delivery[] = ["queue", "steer", "interrupt"];

type Props = { session: Session; mayBeWorking: boolean; field: RefObject<HTMLTextAreaElement | null> };

export function Composer({ session, mayBeWorking, field }: Props) {
  const { draft, edited, rewrite } = useDraft(draftKey(session.id), field);
  const completion = useCompletion(session.id, field, edited);
  const uploads = uploadsOf(session.id);
  const attach = (files: File[]) => uploads.add(files);
  const dropping = useDroppedFiles(attach);
  const [chosen, setChosen] = useState<Delivery>("queue");

  const inTurn = isInTurn(session);
  const comments = commentsOf(session.id).value;
  const attached = uploads.all.value;
  const hasContent = draft.text.trim() !== "" || comments.length > 0 || attached.length > 0;
  const canSend = hasContent && attached.every(({ attachment }) => attachment);

  function send() {
    const { id, text } = withComments({ id: draft.id, text: rewrite(() => "") }, comments);
    enqueue(session.id, { id, text, attachments: uploads.attachments, delivery: inTurn ? chosen : "queue" });
    uploads.remove(attached);
    removeComments(session.id, comments);
    completion.update();
    setChosen("queue");
  }

  /** Moves an unsent prompt back into the field. It leaves the outbox, so that it isn't sent while being edited. */
  function takeBack({ id, text, attachments = [], delivery }: UnsentPrompt) {
    rewrite((typed) => [text, typed].filter(Boolean).join("\n\n"));
    uploads.restore(attachments);
    discardPrompt(id);
    setChosen(delivery);
    field.current?.focus();
  }

  function onPaste(event: ClipboardEvent) {
    const pasted = event.clipboardData;
    // Office programs put an image of copied text on the clipboard too. In that case, paste only the text.
    if (!pasted?.files.length || (pasted.getData("text/plain") && pasted.getData("text/html"))) return;
    event.preventDefault();
    attach([...pasted.files]);
  }

  return (
    <>
      <Queue
        session={session}
        onSendAsNew={(text) => enqueue(session.id, { id: randomId(), text, delivery: "queue" })}
      />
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
        <CancelButton session={session} mayBeWorking={mayBeWorking} />
        <MessageField
          field={field}
          text={draft.text}
          canSend={canSend}
          onSend={send}
          interceptKey={completion.handleKey}
          placeholder={session.title == null ? t.composer.first : t.composer.followUp}
          onInput={(event) => {
            edited(event.currentTarget.value);
            completion.update();
          }}
          onClick={completion.update}
          onKeyUp={({ key }) => key !== "Escape" && completion.update()}
          onPaste={onPaste}
          {...comboboxProps(completion)}
        >
          <AttachButton onFiles={attach} />
        </MessageField>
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
            // Keep the focus in the text field, so that the keyboard stays open.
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
