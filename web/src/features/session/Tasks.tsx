import { useRef } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { TextButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ScrollBox } from "../../ui/ScrollBox";
import { ExactText } from "../../ui/text/ExactText";
import { useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import "./tasks.css";

/** Lists the agent's subagents, and the commands that it has left running. */
export function Tasks({ session: { id: session, tasks } }: { session: Session }) {
  const { busy, run } = useAction();
  // A task that ends moves the next one under the finger, so guard against stopping the wrong one.
  const box = useRef<HTMLElement>(null);
  const guarded = useTapGuard(box, tasks.map(({ id }) => id).join());
  return (
    <section ref={box} class="queue tasks" aria-label={t.tasks.label}>
      <strong class="detail">{t.tasks.running(tasks.length)}</strong>
      <ScrollBox class="task-list">
        <ul>
          {tasks.map(({ id, kind, title, stoppable }) => (
            <li key={id} class="row-line">
              <span role="img" aria-label={t.tasks.kinds[kind]}>
                <Icon name={kind === "command" ? "execute" : "agent"} />
              </span>
              <span class={kind === "command" ? "line-text command" : "line-text"} title={title}>
                <ExactText text={title || t.tasks.kinds[kind]} />
              </span>
              {stoppable && (
                <TextButton
                  look="danger"
                  label={t.tasks.stop}
                  aria-label={`${t.tasks.stop}: ${title}`}
                  disabled={busy}
                  {...guarded(() => run(() => api.stopTask(session, id)))}
                />
              )}
            </li>
          ))}
        </ul>
      </ScrollBox>
    </section>
  );
}
