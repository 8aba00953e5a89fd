import type { RefObject } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Delivery, Session } from "../../api/types";
import { useOnReturn } from "../../data/computer/useOnReturn";
import { host } from "../../data/host";
import { commentsOf, removeComments } from "../../data/session/comments";
import { changeDraft, clearDraft, draftKey, latestVersions } from "../../data/session/drafts";
import { enqueue, takeBackPrompt, type UnsentPrompt } from "../../data/session/outbox";
import { IconButton } from "../../ui/IconButton";
import { formatTime, t } from "../../ui/i18n";
import { AttachButton } from "../attachments/AttachButton";
import { UploadList } from "../attachments/UploadList";
import { attachFiles, resumeUploads, uploadErrors } from "../attachments/uploads";
import { useDroppedFiles } from "../attachments/useDroppedFiles";
import { CancelButton, isInTurn } from "./CancelButton";
import { DeliveryPicker } from "./DeliveryPicker";
import { FollowUps } from "./FollowUps";
import { MessageField } from "./MessageField";
import { Outbox } from "./Outbox";
import { PendingComments } from "./PendingComments";
import { Queue } from "./Queue";
import { SendLater } from "./SendLater";
import { comboboxProps, Suggestions } from "./Suggestions";
import { followUps } from "./savedFollowUps";
import { useCompletion } from "./useCompletion";
import { useDraft } from "./useDraft";
import { withComments } from "./withComments";

const SLASH_COMMAND = /^\/[^\s/.]+(\s|$)/;

type Props = { session: Session; mayBeWorking: boolean; field: RefObject<HTMLTextAreaElement | null> };

export function Composer({ session, mayBeWorking, field }: Props) {
  const key = draftKey(session.id);
  const { draft, edited, rewrite } = useDraft(key, field);
  const { files = [], notBefore: keptTime, replaces } = draft;
  const completion = useCompletion(session.id, field, edited);
  const attach = (picked: File[]) => attachFiles(session.id, picked);
  useOnReturn(() => resumeUploads(session.id));
  useEffect(() => resumeUploads(session.id), [host().online.value]);
  const dropping = useDroppedFiles(attach);
  const [chosen, setChosen] = useState<Delivery>("queue");

  const inTurn = isInTurn(session);
  // A slash command works only at the start of a turn, so it never joins one.
  const steerJoins = session.steerable && !SLASH_COMMAND.test(draft.text);
  const comments = commentsOf(session.id).value;
  const hasContent = draft.text.trim() !== "" || comments.length > 0 || files.length > 0;
  const canSend = hasContent && !files.some(({ pending }) => pending);

  function send(notBefore?: string) {
    const { id, text } = withComments({ id: draft.id, text: rewrite(() => "") }, comments);
    const delivery = inTurn && !notBefore ? chosen : "queue";
    enqueue(session.id, { id, text, attachments: files, delivery, turn: session.turn, notBefore, replaces });
    clearDraft(key);
    removeComments(session.id, comments);
    completion.update();
    setChosen("queue");
  }

  /** Moves an unsent prompt back into the field. It leaves the outbox, so that it isn't sent while being edited. */
  function takeBack(unsent: UnsentPrompt) {
    const { text, attachments = [], delivery, notBefore } = unsent;
    rewrite((typed) => [text, typed].filter(Boolean).join("\n\n"));
    const versions = latestVersions([...(replaces ?? []), ...takeBackPrompt(unsent)]);
    changeDraft(key, { files: [...attachments, ...files], notBefore, replaces: versions });
    resumeUploads(session.id);
    // The user chose to steer or interrupt one turn, and would not notice that the choice now hits another.
    setChosen(unsent.turn === session.turn ? delivery : "queue");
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
        onSendAsNew={(edited) => enqueue(session.id, { ...edited, delivery: "queue" })}
      />
      <Outbox session={session.id} onTakeBack={takeBack} />
      <PendingComments session={session.id} comments={comments} />
      <UploadList session={session.id} />
      {files.some(({ id }) => uploadErrors.value[id]) && (
        <p class="detail centered">{t.attachments.unfinished}</p>
      )}
      {dropping && <p class="drop-hint">{t.attachments.drop}</p>}
      {hasContent && !completion.suggestions.length && (
        <div class="send-options">
          {keptTime ? (
            <p class="row-line detail">
              {t.later.at(formatTime(keptTime))}
              <IconButton
                icon="close"
                label={t.later.unschedule}
                onClick={() => changeDraft(key, { notBefore: undefined })}
              />
            </p>
          ) : (
            inTurn && <DeliveryPicker chosen={chosen} steerJoins={steerJoins} onChoose={setChosen} />
          )}
          <SendLater
            session={session}
            iconOnly={inTurn || Boolean(keptTime)}
            disabled={!canSend}
            onSend={send}
          />
        </div>
      )}
      {!hasContent && session.title != null && <FollowUps session={session} />}
      {!hasContent && inTurn && followUps.value.length > 0 && (
        <p class="detail centered">{session.steerable ? t.oneTap.joins : t.oneTap.stops}</p>
      )}
      <Suggestions completion={completion} />
      <div class="composer">
        <CancelButton session={session} mayBeWorking={mayBeWorking} />
        <MessageField
          field={field}
          text={draft.text}
          canSend={canSend}
          onSend={() => send(keptTime)}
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
