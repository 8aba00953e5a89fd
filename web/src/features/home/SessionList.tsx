import { computed } from "@preact/signals";
import type { Session } from "../../api/types";
import type { Computer } from "../../data/computer/Computer";
import { computers } from "../../data/computer/computers";
import { projectOf } from "../../data/projectOf";
import { route } from "../../data/route";
import { outboxOf } from "../../data/session/outbox";
import { Button } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { formatAge, formatTime, t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";
import { isBusy, StatusLabel } from "../../ui/StatusLabel";
import { baseName } from "../../ui/text/path";
import { useAction } from "../../ui/useAction";
import { useNow } from "../../ui/useNow";
import { CheckLabel } from "../jobs/lazy";
import { starterName } from "../session/StartedBy";
import { ShipNote } from "../ship/lazy";
import { filteredComputer, ProjectFilter } from "./ProjectFilter";

type ListedSession = { computer: Computer; session: Session };

/** What each computer gives to the list: all its sessions, or those of the chosen project. */
const sources = computed(() => {
  const filtered = filteredComputer.value;
  if (filtered) return [{ computer: filtered, ...filtered.overview.inProject.value }];
  return computers.value.map((computer) => {
    const { sessions, hasMore } = computer.overview;
    return { computer, sessions: sessions.value ?? [], hasMore: hasMore.value };
  });
});

/** The sessions in display order: running ones first, and then the most recently active. */
export const listedSessions = computed(() => {
  const all = sources.value
    .flatMap(({ computer, sessions }) => sessions.map((session) => ({ computer, session })))
    .sort((a, b) => Date.parse(b.session.activeAt) - Date.parse(a.session.activeAt));
  return [...all.filter(isRunning), ...all.filter((entry) => !isRunning(entry))];
});

const isRunning = ({ session }: ListedSession) => isBusy(session.status);

export function SessionList() {
  const now = useNow(30_000);
  const { busy, run } = useAction();
  const withMore = sources.value.filter(({ computer, hasMore }) => hasMore && computer.online.value);
  const showMore = () => Promise.all(withMore.map(({ computer }) => computer.overview.showMore()));
  return (
    <>
      <ProjectFilter />
      {filteredComputer.value && !listedSessions.value.length && (
        <p class="detail centered">{t.home.noneInProject}</p>
      )}
      <Comparisons />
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

/** A link to each comparison that a listed session is in. */
function Comparisons() {
  const members = new Map(listedSessions.value.map((entry) => [entry.session.comparison, entry]));
  const links = [...members].flatMap(([id, { computer, session }]) =>
    id ? (
      <a key={id} class="row" href={computer.href.comparison(id)}>
        <span class="row-text">
          <strong class="one-line">{session.title ?? t.session.untitled}</strong>
          <span class="detail one-line">
            {[baseName(projectOf(session)), computer.label.value].filter(Boolean).join(" · ")}
          </span>
        </span>
        <Icon name="forward" />
      </a>
    ) : (
      []
    ),
  );
  if (!links.length) return null;
  return (
    <section aria-label={t.home.comparisons}>
      <h2 class="group-title">{t.home.comparisons}</h2>
      <div class="rows">{links}</div>
    </section>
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
  const activity = latest(session);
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
        <span class="detail">
          {label && computer.connection.disconnected.value ? (
            <span class="status status-asleep">{t.computers.offline}</span>
          ) : (
            <StatusLabel status={session.status} />
          )}
          {` · ${computer.agentName(session.agent)} · ${baseName(projectOf(session))}`}
          {label && ` · ${label}`}
        </span>
        {activity && <span class="detail one-line">{activity}</span>}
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
function latest({ activity, activityWording, title }: Session) {
  if (!activity || activity === title) return undefined;
  return translated(activity, activityWording).replace(/^[#>*-]+ |\*\*|`/g, "");
}
