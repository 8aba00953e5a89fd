import { useMemo, useRef, useState } from "preact/hooks";
import { readToolCall } from "../acp/toolCall";
import { api, isRefusal } from "../api/client";
import type { Reply, SessionApproval } from "../api/types";
import { t } from "../i18n";
import { Why } from "../policy/Why";
import { useComputer } from "../state/computers";
import { agentName, refreshOverview } from "../state/overview";
import { Exact } from "../text/Exact";
import { LongText } from "../text/LongText";
import { Callout } from "../ui/Callout";
import { Icon } from "../ui/Icon";
import { lazyPart } from "../ui/lazy";
import { Scrolling } from "../ui/Scrolling";
import { toast } from "../ui/Toast";
import { useAction } from "../ui/useAction";
import { Answers, type Step } from "./Answers";
import { Request } from "./Request";
import { useTapGuard } from "./useTapGuard";

const QuestionForm = lazyPart(async () => (await import("./question/QuestionForm")).QuestionForm);

type Props = { approval: SessionApproval; others: number; onPutAside(): void };

export function ApprovalPanel({ approval, others, onPutAside }: Props) {
  const panel = useRef<HTMLElement>(null);
  const [step, setStep] = useState<Step>("decide");
  const computer = useComputer();
  const offline = !computer.online.value;
  const { toolCall, verdict, choices, question } = approval;
  const content = useMemo(
    () => JSON.stringify([toolCall, verdict, choices, step, offline]),
    [toolCall, verdict, choices, step, offline],
  );
  const guarded = useTapGuard(panel, content);
  const { busy, run } = useAction();

  const call = readToolCall(toolCall);
  const agent = agentName(approval.agent);
  const origin = [!question && agent, computer.name.value, others > 0 && t.approval.others(others)];

  const answer = (reply: Reply) =>
    run(async () => {
      try {
        await api.answer(
          approval.id,
          reply.decision === "allow" ? { ...asShown(approval), ...reply } : reply,
        );
      } catch (error) {
        if (isRefusal(error, "already_resolved")) toast(t.approval.alreadyAnswered);
        else if (isRefusal(error, "conflict")) toast(t.approval.changed);
        else throw error;
      }
      // The answer stands even if this fails, and the link then catches up.
      await refreshOverview().catch(() => {});
    });

  const notice = computer.link.cutOff.value && <Callout tone="waiting" title={t.answering.offline} alert />;
  return (
    <section ref={panel} class="approval" aria-label={question ? t.question.label : t.approval.label}>
      <div class="approval-head">
        <div>
          <p class="detail">{origin.filter(Boolean).join(" · ")}</p>
          <h2>{question ? t.question.asks(agent) : t.verb[call.kind]}</h2>
        </div>
        <button type="button" class="icon-button" aria-label={t.approval.putAside} onClick={onPutAside}>
          <Icon name="down" />
        </button>
      </div>
      {question ? (
        <QuestionForm
          id={approval.id}
          question={question}
          disabled={busy || offline}
          guarded={guarded}
          onAnswer={answer}
        >
          {notice}
        </QuestionForm>
      ) : (
        <>
          <Scrolling class="approval-body">
            <Folder label={t.folder} path={approval.cwd} />
            {call.cwd && call.cwd !== approval.cwd && (
              <Folder label={t.approval.runsIn} path={call.cwd} stressed />
            )}
            <Request call={call} folder={approval.cwd}>
              {call.content && (
                <p class="plain muted">
                  <LongText text={call.content} />
                </p>
              )}
            </Request>
          </Scrolling>
          {step === "decide" && <Why verdict={verdict} />}
          {notice}
          <Answers
            approval={approval}
            step={step}
            busy={busy || offline}
            guarded={guarded}
            onStep={setStep}
            onAnswer={answer}
          />
        </>
      )}
    </section>
  );
}

/** The agent may say more about the call while an answer travels, and the daemon then refuses the answer. */
function asShown({ revision }: SessionApproval) {
  return { revision };
}

function Folder({ label, path, stressed }: { label: string; path: string; stressed?: boolean }) {
  return (
    <p class={stressed ? "approval-folder stressed" : "approval-folder"}>
      <span>{label}</span>
      <span class="path">
        <Exact text={path} />
      </span>
    </p>
  );
}
