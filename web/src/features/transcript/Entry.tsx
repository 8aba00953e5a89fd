import { useMemo } from "preact/hooks";
import { host } from "../../data/host";
import type { Item, PlanStep } from "../../data/session/fold";
import { Callout } from "../../ui/Callout";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { formatTime, lookUp, t } from "../../ui/i18n";
import { translated } from "../../ui/i18n/daemon";
import { actorName } from "../../ui/text/actorName";
import { DaemonMessage } from "../../ui/text/DaemonMessage";
import { LongText } from "../../ui/text/LongText";
import { Markdown } from "../../ui/text/Markdown";
import { Phrase } from "../../ui/text/Phrase";
import { OpenElsewhereEntry } from "../adoption/lazy";
import { DoctorButton } from "../agents/DoctorButton";
import { SentAttachments } from "../attachments/SentAttachments";
import { EditButton, ForkButton, GoingBackEntry } from "../fork/goingBack";
import { JobEntry } from "../jobs/lazy";
import { LeashEntry } from "../leash/lazy";
import { ShipEntry } from "../ship/lazy";
import { ApprovalEntry, ApprovalFootnote } from "./ApprovalEntry";
import { ChangesLink, UndoneEntry } from "./ChangeEntries";
import { PageContext } from "./PageContext";
import { QuestionEntry } from "./QuestionEntry";
import { ToolEntry } from "./ToolEntry";

const FAILED_STARTS = ["start_failed", "auth_required"];
const KEPT_OUT = ["open_elsewhere", "may_be_open"];
const FAILURES = ["agent_exited", "turn_failed", "limit_reached", "option_failed"];
const STEP_ICONS = { pending: "circle", in_progress: "current", completed: "done" } as const;
const PREVIEW_CHARS = 200;

type Props = {
  item: Item;
  /** Whether the item's turn has ended. */
  ended: boolean;
  /** Whether the item is the approval of the tool call directly above it. */
  followsItsCall: boolean;
  session: string;
  agent: string;
  folder: string;
};

export function Entry({ item, ended, followsItsCall, session, agent, folder }: Props) {
  // Preact skips a memoized node, so a streamed chunk renders only one entry and not the whole transcript.
  return useMemo(
    () => draw({ item, ended, followsItsCall, session, agent, folder }),
    [item, ended, followsItsCall, session, agent, folder],
  );
}

function draw({ item, ended, followsItsCall, session, agent, folder }: Props) {
  switch (item.kind) {
    case "prompt":
    case "joined":
      return (
        <>
          <div class="prompt-line">
            {item.kind === "prompt" && <EditButton prompt={item} />}
            {item.text && (
              <p class="prompt plain">
                <LongText text={item.text} />
              </p>
            )}
          </div>
          <SentAttachments session={session} attachments={item.attachments} />
          {item.kind === "prompt" && item.context != null && <PageContext context={item.context} />}
          {item.kind === "joined" && <p class="detail joined">{t.transcript.joined}</p>}
        </>
      );
    case "agentTurn":
      return <p class="turn-end">{t.transcript.agentTurn}</p>;
    case "message":
      return <Markdown text={item.text} />;
    case "thought":
      return <Thought text={item.text} />;
    case "plan":
      return <Plan steps={item.steps} />;
    case "tool":
      return <ToolEntry toolCall={item.call} decision={item.decision} ended={ended} folder={folder} />;
    case "approval":
      if (item.question !== undefined)
        return <QuestionEntry message={item.question} outcome={item.outcome} />;
      return followsItsCall ? (
        <ApprovalFootnote approval={item} />
      ) : (
        <ApprovalEntry approval={item} folder={folder} />
      );
    case "notice":
      if (KEPT_OUT.includes(item.code)) return <OpenElsewhereEntry session={session} code={item.code} />;
      if (FAILED_STARTS.includes(item.code)) {
        return (
          <>
            <Callout tone="danger" title={noticeTitle(item.code)}>
              <DaemonMessage text={item.message} wording={item.wording} />
            </Callout>
            {!host().panel && <DoctorButton agent={agent} cwd={folder} />}
          </>
        );
      }
      return (
        <Callout tone={FAILURES.includes(item.code) ? "danger" : "quiet"} title={noticeTitle(item.code)}>
          <LongText text={translated(item.message, item.wording)} />
        </Callout>
      );
    case "end":
      return (
        <>
          {(item.stopReason !== "end_turn" || item.usageLimit) && <p class="turn-end">{whyEnded(item)}</p>}
          <ChangesLink session={session} turn={item.turn} counts={item.changes} />
          <ForkButton turn={item.turn} />
        </>
      );
    case "undone":
      return <UndoneEntry session={session} undo={item} />;
    case "shipment":
      return <ShipEntry session={session} shipment={item.shipment} />;
    case "handover":
      return <p class="turn-end">{t.handover.done(host().agentName(item.agent), actorName(item.by))}</p>;
    case "forked":
    case "rewound":
      return <GoingBackEntry item={item} />;
    case "job":
    case "setupSkipped":
      return <JobEntry session={session} item={item} />;
    case "leash":
      return <LeashEntry session={session} event={item.event} />;
    case "worktreeRemoved":
      return <p class="turn-end">{t.worktree.removed(actorName(item.by))}</p>;
    case "worktreeRestored":
      return (
        <Callout tone="quiet" title={t.worktree.restored}>
          <Phrase
            text={item.head ? t.worktree.restoredFrom : t.worktree.restoredAnew}
            values={{ head: item.head }}
          />
        </Callout>
      );
    case "moved":
      return (
        <p class="turn-end">
          <span>
            <Phrase
              text={item.project ? t.move.movedInWorktree : t.move.moved}
              values={{ folder: item.folder, project: item.project }}
            />
          </span>
        </p>
      );
  }
}

function whyEnded({ stopReason, usageLimit }: Extract<Item, { kind: "end" }>) {
  if (!usageLimit) return lookUp(t.stopReasons, stopReason) ?? t.transcript.endedWith(stopReason);
  const { resetsAt } = usageLimit;
  return resetsAt ? t.transcript.limitedUntil(formatTime(resetsAt)) : t.resume.reasons.usage_limit.title;
}

const noticeTitle = (code: string) => lookUp(t.notices, code) ?? t.transcript.notice;

function Thought({ text }: { text: string }) {
  const summary = (
    <>
      <Icon name="think" />
      <span class="line-state">{t.transcript.thought}</span>
      <span class="line-text">{text.slice(0, PREVIEW_CHARS).replaceAll("**", "")}</span>
    </>
  );
  return (
    <Disclosure summary={summary}>
      {() => (
        <div class="thought">
          <Markdown text={text} />
        </div>
      )}
    </Disclosure>
  );
}

function Plan({ steps }: { steps: PlanStep[] }) {
  if (!steps.length) return null;
  const done = steps.filter((step) => step.status === "completed").length;
  return (
    <section class="plan" aria-label={t.transcript.plan}>
      <p class="row-line detail">
        <strong>{t.transcript.plan}</strong>
        {t.transcript.progress(done, steps.length)}
      </p>
      <ol>
        {steps.map(({ text, status }) => {
          const state = status === "completed" || status === "in_progress" ? status : "pending";
          return (
            <li class={state}>
              <span role="img" aria-label={t.step[state]}>
                <Icon name={STEP_ICONS[state]} />
              </span>
              <span>
                <LongText text={text} />
              </span>
            </li>
          );
        })}
      </ol>
    </section>
  );
}
