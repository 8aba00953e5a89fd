import { useEffect, useRef, useState } from "preact/hooks";
import type { QueuedPrompt } from "../../api/types";
import { api } from "../../data/client";
import { newDraft } from "../../data/session/drafts";
import { loadQueueEdit, type QueueEdit, saveQueueEdit } from "../../data/session/queueEdits";
import { TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { IconButton } from "../../ui/IconButton";
import { formatTime, t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { TextEditor } from "../../ui/TextEditor";
import { useFormAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { SentAttachments } from "../attachments/SentAttachments";
import type { QueueProps } from "./Queue";
import { TimeChoices } from "./TimeChoices";

const PREVIEW_CHARS = 400;

export function QueueSheet({ session, onSendAsNew, onClose }: QueueProps & { onClose(): void }) {
  const { id, queue } = session;
  const [rescheduling, setRescheduling] = useState<QueuedPrompt>();
  const [edit, setEdit] = useState(() => loadQueueEdit(id));
  function changeEdit(next: QueueEdit | null) {
    saveQueueEdit(id, next);
    setEdit(next);
  }
  const { busy, run, failure, clearFailure } = useFormAction();
  const attempt = (action: () => Promise<unknown>) => {
    clearFailure();
    run(action);
  };

  // A refusal of the edit, because the prompt had started, is out of date once the sheet says so itself.
  const gone = edit !== null && !queue.some((prompt) => prompt.id === edit.original.id);
  useEffect(clearFailure, [gone]);

  // Removing a prompt moves the next one under the finger, so guard against a double tap removing both.
  const list = useRef<HTMLOListElement>(null);
  const guarded = useTapGuard(list, queue.map((prompt) => prompt.id + prompt.notBefore).join());

  // Steers and interrupts always run first, delayed prompts at their time, and held ones after those that are free. So
  // an ordinary prompt can change places only with others of its kind.
  const movableWith = (prompt: QueuedPrompt) =>
    queue
      .filter(({ delivery, notBefore, held }) => delivery === "queue" && !notBefore && held === prompt.held)
      .map(({ id }) => id);
  const move = (movable: string[], from: number, to: number) =>
    attempt(() =>
      api.reorderQueue(id, movable.toSpliced(from, 1).toSpliced(to, 0, ...movable.slice(from, from + 1))),
    );

  if (rescheduling) {
    const reschedule = async (notBefore: string) => {
      await api.editPrompt(id, rescheduling.id, { notBefore });
      setRescheduling(undefined);
    };
    return (
      <Sheet title={t.later.reschedule} onClose={onClose}>
        {failure}
        <TimeChoices
          session={session}
          initial={rescheduling.notBefore}
          onChoose={(time) => attempt(() => reschedule(time))}
        />
      </Sheet>
    );
  }

  if (edit) {
    const { original } = edit;
    // The prompt may start running while it is being edited. The edited text is then sent as a new prompt.
    const save = async (text: string) => {
      if (gone) await onSendAsNew({ id: edit.id, text });
      else await api.editPrompt(id, original.id, { text });
      changeEdit(null);
    };
    return (
      <Sheet title={t.queued.open} unsaved={edit.text !== original.text} onClose={onClose}>
        <TextEditor
          label={t.queued.text}
          initial={edit.text}
          rows={6}
          mayBeEmpty={!gone && original.attachments.length > 0}
          busy={busy}
          action={gone ? t.queued.sendAnew : t.editing.save}
          onText={(text) => changeEdit({ ...newDraft(text), original })}
          onSave={(text) => attempt(() => save(text))}
          onCancel={() => changeEdit(null)}
        >
          {gone && <Callout tone="waiting" title={t.queued.started} alert />}
          {failure}
        </TextEditor>
      </Sheet>
    );
  }

  return (
    <Sheet title={t.queued.open} onClose={onClose}>
      {!queue.length && <EmptyState icon="comment" title={t.queued.none} detail={t.queued.noneDetail} />}
      <ol ref={list} class="rows">
        {queue.map((prompt) => {
          const movable = movableWith(prompt);
          const place = movable.indexOf(prompt.id);
          return (
            <li key={prompt.id} class="row queued">
              {prompt.text && <p class="plain preview">{prompt.text.slice(0, PREVIEW_CHARS)}</p>}
              <SentAttachments session={id} attachments={prompt.attachments} />
              {prompt.notBefore && <p class="detail">{t.later.at(formatTime(prompt.notBefore))}</p>}
              <div class="queued-actions">
                {prompt.notBefore ? (
                  <>
                    <span>
                      <TextButton
                        label={t.later.sendNow}
                        {...guarded(() => attempt(() => api.editPrompt(id, prompt.id, { notBefore: null })))}
                      />
                    </span>
                    <IconButton
                      icon="history"
                      label={t.later.reschedule}
                      onClick={() => attempt(async () => setRescheduling(prompt))}
                    />
                  </>
                ) : (
                  <>
                    <span class="detail">{prompt.held ? t.queue.heldMark : place < 0 && t.queued.first}</span>
                    <IconButton
                      icon="up"
                      label={t.editing.up}
                      disabled={place < 1}
                      onClick={() => move(movable, place, place - 1)}
                    />
                    <IconButton
                      icon="lower"
                      label={t.editing.down}
                      disabled={place < 0 || place === movable.length - 1}
                      onClick={() => move(movable, place, place + 1)}
                    />
                  </>
                )}
                <IconButton
                  icon="edit"
                  label={t.editing.edit}
                  onClick={() =>
                    attempt(async () => changeEdit({ ...newDraft(prompt.text), original: prompt }))
                  }
                />
                <IconButton
                  icon="delete"
                  label={t.editing.remove}
                  {...guarded(() => attempt(() => api.removePrompt(id, prompt.id)))}
                />
              </div>
            </li>
          );
        })}
      </ol>
      {failure}
    </Sheet>
  );
}
