import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import type { Draft } from "../../data/session/drafts";
import { loadQueueEdit, saveQueueEdit } from "../../data/session/queueEdits";
import { TextButton } from "../../ui/Button";
import { formatTime, t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { ScrollBox } from "../../ui/ScrollBox";
import { useAction } from "../../ui/useAction";
import { WhyWaiting } from "../terminal/lazy";
import { MessageLine } from "./MessageLine";

const QueueSheet = lazySheet(async () => (await import("./QueueSheet")).QueueSheet);

/** `onSendAsNew` sends the edited text as a new prompt, if the original started running during the edit. */
export type QueueProps = { session: Session; onSendAsNew(edited: Draft): Promise<void> | void };

export function Queue({ session, onSendAsNew }: QueueProps) {
  const { busy, run } = useAction();
  const [editing, setEditing] = useState(() => loadQueueEdit(session.id) !== null);
  function close() {
    saveQueueEdit(session.id, null);
    setEditing(false);
  }
  const { queue } = session;
  const undelayed = queue.filter(({ notBefore }) => !notBefore);
  const held = undelayed.filter((prompt) => prompt.held).length;
  const counts = [
    held ? t.queue.held(held) : undelayed.length && t.queue.next(undelayed.length),
    undelayed.length < queue.length && t.later.scheduled(queue.length - undelayed.length),
  ];
  return (
    <>
      {queue.length > 0 && (
        <section class="queue" aria-label={t.queue.label}>
          <div class="row-line">
            <strong class="detail">{counts.filter(Boolean).join(" · ")}</strong>
            <TextButton label={t.editing.edit} aria-label={t.queued.open} onClick={() => setEditing(true)} />
            {held > 0 && !session.setup && (
              <TextButton
                label={t.queue.continue}
                disabled={busy}
                onClick={() => run(() => api.continueQueue(session.id))}
              />
            )}
          </div>
          <ScrollBox class="queue-list">
            <ol>
              {queue.map((prompt) => (
                <li key={prompt.id} class="row-line">
                  <MessageLine {...prompt} />
                  {prompt.notBefore ? (
                    <time class="detail">{formatTime(prompt.notBefore)}</time>
                  ) : (
                    prompt.held && <span class="held">{t.queue.heldMark}</span>
                  )}
                </li>
              ))}
            </ol>
          </ScrollBox>
          {session.terminal?.obstacle && (
            <WhyWaiting session={session} obstacle={session.terminal.obstacle} />
          )}
        </section>
      )}
      {editing && <QueueSheet session={session} onSendAsNew={onSendAsNew} onClose={close} />}
    </>
  );
}
