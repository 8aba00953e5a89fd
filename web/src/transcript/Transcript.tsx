import type { Session } from "../api/types";
import { t } from "../i18n";
import type { Conversation } from "../state/conversation";
import { agentName } from "../state/overview";
import { Icon } from "../ui/Icon";
import { useAction } from "../ui/useAction";
import { addsNothing, echoes } from "./ApprovalEntry";
import { Entry } from "./Entry";
import { useScrollPlace } from "./useScrollPlace";

export function Transcript({ conversation, session }: { conversation: Conversation; session: Session }) {
  const items = conversation.items.value;
  const before = conversation.before.value;
  const { busy, run } = useAction();
  const loadEarlier = () => before !== null && run(() => conversation.loadEarlier());
  const { props, away, toEnd } = useScrollPlace(before, loadEarlier);

  const lastEnd = items?.findLastIndex((item) => item.kind === "end") ?? -1;
  const working = session.status === "starting" || session.status === "running";
  return (
    <main class="transcript">
      <div class="scroller" role="log" aria-live="off" aria-label={t.transcript.label} {...props}>
        <div class="column entries">
          {before !== null && (
            <button type="button" class="text-button" disabled={busy} onClick={loadEarlier}>
              {t.transcript.earlier}
            </button>
          )}
          {items?.length === 0 && before === null && (
            <div class="empty">
              <h2 class="headline">{t.transcript.empty(agentName(session.agent))}</h2>
              <p class="path muted">{session.cwd}</p>
            </div>
          )}
          {items?.map(
            (item, index) =>
              !addsNothing(items, index) && (
                <Entry
                  key={item.seq}
                  item={item}
                  echo={echoes(item, items[index - 1])}
                  ended={index < lastEnd}
                  session={session.id}
                  agent={session.agent}
                  folder={session.cwd}
                />
              ),
          )}
          {working && (
            <p class="working">
              {session.status === "starting" ? t.transcript.starting : t.transcript.working}
            </p>
          )}
        </div>
      </div>
      {away && (
        <button type="button" class="round to-end" aria-label={t.transcript.toEnd} onClick={toEnd}>
          <Icon name="down" />
        </button>
      )}
    </main>
  );
}
