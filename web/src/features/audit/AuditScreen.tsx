import { useState } from "preact/hooks";
import type { AuditEntry, AuditPage } from "../../api/types";
import { api } from "../../data/client";
import { agentName, sessions } from "../../data/computer/current";
import { useRevision } from "../../data/computer/useRevision";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { Icon } from "../../ui/Icon";
import { formatTime, t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { ScrollingPage } from "../../ui/ScrollingPage";
import { Segments } from "../../ui/Segments";
import { actorName } from "../../ui/text/actorName";
import { LongText } from "../../ui/text/LongText";
import { baseName } from "../../ui/text/path";
import { describeResolution } from "../../ui/text/resolution";
import { useAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { ComputerTitle } from "../header/ComputerTitle";
import { Header } from "../header/Header";
import { words as jobs } from "../jobs/i18n";
import { VerdictReason } from "../policy/VerdictText";
import { words } from "./i18n";

const PAGE = 50;
const SUMMARY_CHARS = 400;
const RELOAD_EVENTS = [
  "approval_requested",
  "approval_resolved",
  "job_started",
  "tool_called",
  "turn_ended",
  "session_deleted",
];

export function AuditScreen({ session }: { session?: string }) {
  const [risky, setRisky] = useState(false);
  const title = sessions.value?.find(({ id }) => id === session)?.title;
  return (
    <>
      <Header back={session ? href.session(session) : href.rules}>
        <ComputerTitle
          title={t.audit.title}
          detail={session ? (title ?? words.oneSession) : words.allSessions}
        />
        {session && (
          <a class="text-button bar-link" href={href.audit()}>
            {words.allSessions}
          </a>
        )}
      </Header>
      <ScrollingPage focusable>
        <Segments
          label={words.filter}
          names={[words.everything, words.riskyOnly]}
          second={risky}
          onChoose={setRisky}
        />
        <Entries key={String(risky)} session={session} risky={risky} />
      </ScrollingPage>
    </>
  );
}

function Entries({ session, risky }: { session?: string; risky: boolean }) {
  const revision = useRevision(
    (event) => RELOAD_EVENTS.includes(event.type) && (!session || event.session === session),
  );
  const newest = useResource(() => api.audit(session, risky, PAGE), [revision]);
  // Once the user has loaded older entries, the list stops updating, so that it doesn't move while being read.
  const [extended, setExtended] = useState<AuditPage>();
  const { busy, run } = useAction();
  const page = extended ?? newest.data;

  async function showOlder({ entries, next }: AuditPage) {
    const older = await api.audit(session, risky, PAGE, next ?? undefined);
    setExtended({ entries: [...entries, ...older.entries], next: older.next });
  }

  return (
    <>
      {(!page || newest.error) && <LoadingOrError error={newest.error} onRetry={newest.reload} />}
      {page?.entries.length === 0 && (
        <EmptyState
          icon="history"
          title={risky ? words.noneRisky : words.none}
          detail={risky ? words.noneRiskyDetail : words.noneDetail}
        />
      )}
      <ul class="rows">
        {page?.entries.map((entry) => (
          <Row key={entry.seq} entry={entry} linked={!session} />
        ))}
      </ul>
      {page?.next != null && (
        <Button label={words.older} disabled={busy} onClick={() => run(() => showOlder(page))} />
      )}
    </>
  );
}

function Row({ entry, linked }: { entry: AuditEntry; linked: boolean }) {
  const { at, session, agent, cwd, kind, summary, outcome, answeredAt, reason, verdict } = entry;
  const gate = verdict?.gate;
  return (
    <li class={`row audit ${outcome}`}>
      <span class="row-line">
        <Icon name={outcome === "unasked" ? "warning" : gate ? "plug" : kind} />
        <strong>{describe(entry)}</strong>
        <time class="detail" dateTime={answeredAt ?? at}>
          {formatTime(answeredAt ?? at)}
        </time>
      </span>
      {summary && (
        <span class="code">
          <LongText text={summary} limit={SUMMARY_CHARS} exact />
        </span>
      )}
      <span class="detail">
        {verdict ? <VerdictReason verdict={verdict} /> : outcome === "unasked" && words.unaskedDetail}
      </span>
      {reason && (
        <span class="plain">
          {words.reason} <LongText text={reason} limit={SUMMARY_CHARS} />
        </span>
      )}
      <span class="detail">
        {gate?.risky && <strong class="caution">{words.risky} · </strong>}
        {gate ? words.calledBy(gate.caller) : t.verb[kind]}
        {answeredAt && formatTime(answeredAt) !== formatTime(at) && ` · ${words.askedAt(formatTime(at))}`}
        {linked && session && cwd && (
          <>
            {" · "}
            <a href={href.session(session)}>
              {agent && `${agentName(agent)} · `}
              {baseName(cwd)}
            </a>
          </>
        )}
      </span>
    </li>
  );
}

function describe({ outcome, by, cause, verdict }: AuditEntry) {
  if (verdict?.code === "unavailable") return words.unavailable;
  if (outcome === "unasked") return words.unasked;
  if (outcome === "pending") return t.outcome.waiting;
  // Only a job is allowed with no verdict: nobody asked for it but the person or the setting that started it.
  if (!verdict && by) return by === "daemon" ? jobs.audit.bySettings : jobs.audit.byPerson(actorName(by));
  return describeResolution(
    t.outcome,
    { decision: outcome, by: by ?? "", cause },
    verdict?.code === "question",
  );
}
