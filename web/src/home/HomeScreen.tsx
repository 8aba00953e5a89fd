import { useEffect } from "preact/hooks";
import type { Session } from "../api/types";
import { ApprovalCard } from "../approval/ApprovalCard";
import { age, t } from "../i18n";
import { href } from "../route";
import { inView } from "../state/computers";
import { daemon } from "../state/link";
import { agentName, approvals, refreshQuietly, sessions } from "../state/overview";
import { baseName } from "../text/path";
import { Header } from "../ui/Header";
import { Icon } from "../ui/Icon";
import { isBusy, StatusLabel } from "../ui/StatusLabel";
import { useAction } from "../ui/useAction";
import { useNow } from "../ui/useNow";
import { ConfigError } from "./ConfigError";
import { Welcome } from "./Welcome";

export function HomeScreen() {
  useEffect(refreshQuietly, []);
  const all = sessions.value;
  return (
    <>
      <Header>
        <img class="mark" src="/icon.svg" alt="" width="28" height="28" />
        <p class="bar-title">
          <strong>Longleash</strong>
          <span class="detail one-line">{daemon.value?.computer}</span>
        </p>
        <a class="icon-button" href={href.rules} aria-label={t.rules.title}>
          <Icon name="shield" />
        </a>
        <a class="icon-button" href={href.agents} aria-label={t.agents.title}>
          <Icon name="agent" />
        </a>
        <a class="icon-button" href={href.devices} aria-label={t.devices.title}>
          <Icon name="phone" />
        </a>
      </Header>
      <main class="scroller">
        <div class="column page">
          <ConfigError />
          {all && (all.length ? <Overview all={all} /> : <Welcome />)}
        </div>
      </main>
      <footer class="column footer">
        <a class="button primary large" href={href.new}>
          <Icon name="plus" />
          {t.newSession.title}
        </a>
      </footer>
    </>
  );
}

function Overview({ all }: { all: Session[] }) {
  const now = useNow(30_000);
  const { busy, run } = useAction();
  const waiting = approvals.value;
  return (
    <>
      <section class="stack">
        <h1>{waiting.length ? t.home.waiting(waiting.length) : t.home.nothingWaiting}</h1>
        {waiting.map((approval) => (
          <ApprovalCard key={approval.id} approval={approval} now={now} />
        ))}
      </section>
      <Group title={t.home.running} members={all.filter(({ status }) => isBusy(status))} now={now} />
      <Group title={t.home.recent} members={all.filter(({ status }) => !isBusy(status))} now={now} />
      {inView.value.overview.hasMore.value && (
        <button
          type="button"
          class="button"
          disabled={busy}
          onClick={() => run(() => inView.value.overview.showMore())}
        >
          {t.home.more}
        </button>
      )}
    </>
  );
}

/** The last thing said or done, less its Markdown marks, unless that only repeats the title. */
function latest({ activity, title, agent }: Session) {
  return activity && activity !== title ? activity.replace(/^[#>*-]+ |\*\*|`/g, "") : agentName(agent);
}

function Group({ title, members, now }: { title: string; members: Session[]; now: number }) {
  if (!members.length) return null;
  return (
    <section aria-label={title}>
      <h2 class="group-title">{title}</h2>
      <div class="rows">
        {members.map((session) => (
          <a key={session.id} class="row" href={href.session(session.id)}>
            <span class="row-text">
              <span class="row-line">
                <strong>{session.title ?? t.session.untitled}</strong>
                <time class="detail">{age(session.activeAt, now)}</time>
              </span>
              <span class="detail one-line">
                <StatusLabel status={session.status} /> · {baseName(session.worktree?.project ?? session.cwd)}{" "}
                · {latest(session)}
              </span>
            </span>
          </a>
        ))}
      </div>
    </section>
  );
}
