import { computed } from "@preact/signals";
import type { Session } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { computers } from "../../data/computer/computers";
import { route } from "../../data/route";
import { outboxOf } from "../../data/session/outbox";
import { Button } from "../../ui/Button";
import { formatAge, formatTime, t } from "../../ui/i18n";
import { isBusy, StatusLabel } from "../../ui/StatusLabel";
import { baseName } from "../../ui/text/path";
import { useAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { CheckLabel } from "../jobs/lazy";
import { starterName } from "../session/StartedBy";
import { ShipNote } from "../ship/lazy";

type ListedSession = { computer: Computer; session: Session };

/** The sessions of all computers in display order: running ones first, and then the most recently active. */
export const listedSessions = computed(() => {
  const all = computers.value
    .flatMap((computer) => (computer.overview.sessions.value ?? []).map((session) => ({ computer, session })))
    .sort((a, b) => Date.parse(b.session.activeAt) - Date.parse(a.session.activeAt));
  return [...all.filter(isRunning), ...all.filter((entry) => !isRunning(entry))];
});

const isRunning = ({ session }: ListedSession) => isBusy(session.status);

export function SessionList() {
  const now = useNow(30_000);
  const { busy, run } = useAction();
  const withMore = computers.value.filter(({ overview, online }) => overview.hasMore.value && online.value);
  const showMore = () => Promise.all(withMore.map(({ overview }) => overview.showMore()));
  return (
    <>
      <Group title={t.home.running} members={listedSessions.value.filter(isRunning)} now={now} />
      <Group
        title={t.home.recent}
        members={listedSessions.value.filter((entry) => !isRunning(entry))}
        now={now}
      />
      {withMore.length > 0 && <Button label={t.home.more} disabled={busy} onClick={() => run(showMore)} />}
    </>
  );
}

function Group({ title, members, now }: { title: string; members: ListedSession[]; now: number }) {
  if (!members.length) return null;
  return (
    <section aria-label={title}>
      <h2 class="group-title">{title}</h2>
      <div class="rows">
        {members.map((entry) => (
          <Row key={`${entry.computer.device}/${entry.session.id}`} {...entry} now={now} />
        ))}
      </div>
    </section>
  );
}

function Row({ computer, session, now }: ListedSession & { now: number }) {
  const current = route.value;
  const unsent = outboxOf(session.id).filter(({ delayed }) => delayed).length;
  const label = computer.label.value;
  const [scheduled] = session.queue
    .flatMap(({ notBefore }) => notBefore ?? [])
    .sort((a, b) => Date.parse(a) - Date.parse(b));
  return (
    <a
      class="row"
      href={computer.href.session(session.id)}
      aria-current={"id" in current && current.id === session.id ? "page" : undefined}
    >
      <span class="row-text">
        <span class="row-line">
          <strong>{session.title ?? t.session.untitled}</strong>
          <time class="detail">{formatAge(session.activeAt, now)}</time>
        </span>
        <span class="detail one-line">
          {label && computer.connection.disconnected.value ? (
            <span class="status status-asleep">{t.computers.offline}</span>
          ) : (
            <StatusLabel status={session.status} />
          )}
          {label && ` · ${label}`} · {baseName(session.worktree?.project ?? session.cwd)} ·{" "}
          {latest(session) ?? computer.agentName(session.agent)}
        </span>
        {session.terminal && <span class="detail">{t.session.inTerminal}</span>}
        {session.leash === "long" && <span class="detail">{t.session.longLeash}</span>}
        {session.check && <CheckLabel job={session.check} />}
        {session.startedBy && (
          <span class="detail one-line">{t.startedBy.line(starterName(session.startedBy))}</span>
        )}
        {(session.shipping || session.shipped || session.pullRequest || session.comparison) && (
          <ShipNote session={session} />
        )}
        {session.tasks.length > 0 && <span class="detail">{t.tasks.running(session.tasks.length)}</span>}
        {scheduled && <span class="detail">{t.later.at(formatTime(scheduled))}</span>}
        {unsent > 0 && <span class="detail unsent-mark">{t.computers.unsent(unsent)}</span>}
      </span>
    </a>
  );
}

/** Returns the session's latest activity without Markdown marks, or undefined if it only repeats the title. */
function latest({ activity, title }: Session) {
  return activity && activity !== title ? activity.replace(/^[#>*-]+ |\*\*|`/g, "") : undefined;
}
