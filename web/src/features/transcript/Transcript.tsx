import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Session } from "../../api/types";
import { host } from "../../data/host";
import type { Conversation } from "../../data/session/Conversation";
import type { Item } from "../../data/session/fold";
import { AwaitingComputer } from "../../ui/AwaitingComputer";
import { TextButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { useAction } from "../../ui/useAction";
import { GoingBackSheet, withAbandoned } from "../fork/goingBack";
import { isRedundant, repeatsCall } from "./ApprovalEntry";
import { Entry } from "./Entry";
import { useLinkedItem } from "./useLinkedItem";
import { useScrollPosition } from "./useScrollPosition";

type Props = {
  conversation: Conversation;
  session: Session;
  /** The sequence number of an entry to scroll to on opening, instead of the end. */
  seq?: number;
  /** The id of the prompt that was last sent from this page. */
  justSent?: string;
  /** Shown in an empty transcript, instead of the session's folder. */
  invitation?: ComponentChildren;
};

export function Transcript({ conversation, session, seq, justSent, invitation }: Props) {
  const items = conversation.items.value;
  const before = conversation.before.value;
  const { busy, run } = useAction();
  const loadEarlier = () => before !== null && run(() => conversation.loadEarlier());
  const { props, awayFromEnd, toEnd, reveal } = useScrollPosition(before, loadEarlier);
  // Scroll to the end after sending, so that the user sees the prompt and its answer.
  useLayoutEffect(() => {
    if (justSent) toEnd();
  }, [justSent]);

  const { finding, found, error, retry } = useLinkedItem(conversation, seq);
  const mark = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (mark.current) reveal(mark.current);
  }, [seq, Boolean(found)]);

  // A subagent's calls go on after a turn that ends normally, so they must not read as cancelled.
  const goesOn = session.tasks.some(({ kind }) => kind === "subagent");
  const lastEnd =
    items?.findLastIndex((item) => item.kind === "end" && !(goesOn && item.stopReason === "end_turn")) ?? -1;
  const working = (session.status === "starting" && !session.setup) || session.status === "running";

  function draw(item: Item, index: number, all: Item[]) {
    if (isRedundant(all, index)) return null;
    const entry = (
      <Entry
        key={item.seq}
        item={item}
        followsItsCall={repeatsCall(item, all[index - 1])}
        ended={index < lastEnd}
        session={session.id}
        agent={session.agent}
        folder={session.cwd}
      />
    );
    if (item !== found) return entry;
    return (
      <div key={item.seq} ref={mark} class="found" aria-current="location">
        {entry}
      </div>
    );
  }

  return (
    <main class="transcript">
      <div class="scroller" role="log" aria-live="off" aria-label={t.transcript.label} {...props}>
        <div class="column entries">
          {before !== null && !finding && (
            <TextButton label={t.transcript.earlier} disabled={busy} onClick={loadEarlier} />
          )}
          {items?.length === 0 && before === null && (
            <div class="empty">
              <h2 class="headline">{t.transcript.empty(host().agentName(session.agent))}</h2>
              {invitation ?? <p class="path muted">{session.cwd}</p>}
            </div>
          )}
          {!items && !finding && (
            <AwaitingComputer disconnected={conversation.connection.disconnected.value} />
          )}
          {finding ? <LoadingOrError error={error} onRetry={retry} /> : withAbandoned(items ?? [], draw)}
          {working && items && (
            <p class="working">
              {session.status === "starting" ? t.transcript.starting : t.transcript.working}
            </p>
          )}
        </div>
      </div>
      {awayFromEnd && (
        <button type="button" class="round to-end" aria-label={t.transcript.toEnd} onClick={toEnd}>
          <Icon name="down" />
        </button>
      )}
      <GoingBackSheet session={session} onResent={toEnd} />
    </main>
  );
}
