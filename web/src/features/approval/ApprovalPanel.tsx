import { useMemo, useRef, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { readToolCall, type ToolCall } from "../../api/toolCall";
import type { Approval, ApprovalReply } from "../../api/types";
import { api } from "../../data/client";
import { host } from "../../data/host";
import { unsentAnswer } from "../../data/unsentAnswers";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { lazyPart } from "../../ui/lazy";
import { ScrollBox } from "../../ui/ScrollBox";
import { toast } from "../../ui/Toast";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { errorMessage, useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { VerdictNote } from "../policy/VerdictText";
import { AnswerButtons, type AnswerStep } from "./AnswerButtons";
import { GatewayCallDetails } from "./GatewayCallDetails";
import { whatEnded } from "./NoLongerWaiting";
import { CodeBlock, ToolCallDetails } from "./ToolCallDetails";
import { askerOf, headingOf } from "./wording";

const QuestionForm = lazyPart(async () => (await import("./question/QuestionForm")).QuestionForm);

type Props = {
  approval: Approval;
  others: number;
  delegated?: string;
  steerable?: boolean;
  onPutAside(): void;
};

export function ApprovalPanel({ approval, others, delegated, steerable, onPutAside }: Props) {
  const panel = useRef<HTMLElement>(null);
  const computer = host();
  const [step, setStep] = useState<AnswerStep>(() =>
    unsentAnswer(computer.http, approval.id).reason?.trim() ? "explain" : "decide",
  );
  const [refusal, setRefusal] = useState<ApiError>();
  const offline = !computer.online.value;
  const { toolCall, verdict, choices, question } = approval;
  const content = useMemo(
    () => JSON.stringify([toolCall, verdict, choices, step, offline]),
    [toolCall, verdict, choices, step, offline],
  );
  const guarded = useTapGuard(panel, content);
  const { busy, run } = useAction();

  const call = readToolCall(toolCall);
  const agent = askerOf(approval, computer);
  const origin = [!question && agent, computer.name?.value, others > 0 && t.approval.others(others)];

  const answer = (reply: ApprovalReply) =>
    run(async () => {
      setRefusal(undefined);
      try {
        // With the revision, the daemon refuses an Allow if the agent changed the call after it was shown.
        await api.answer(
          approval.id,
          reply.decision === "allow" ? { revision: approval.revision, ...reply } : reply,
        );
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.code === "already_resolved") toast(t.approval.tooLate(await whatEnded(approval.id)));
        else if (error.code === "conflict" && error.values.changed) toast(t.approval.changed);
        else setRefusal(error);
      }
      // The answer is already accepted, so ignore a failed refresh. Reconnecting will update the list.
      await computer.refreshApprovals().catch(() => {});
    });

  // A form shows what is wrong beside each field.
  const wrongFields = refusal?.code === "invalid" ? refusal.values : {};
  const notice = computer.disconnected.value ? (
    <Callout tone="waiting" title={t.answering.offline} alert />
  ) : (
    refusal &&
    !Object.keys(wrongFields).length && (
      <Callout tone="danger" title={t.approval.refused} alert>
        {errorMessage(refusal)}
      </Callout>
    )
  );
  return (
    <section ref={panel} class="approval" aria-label={question ? t.question.label : t.approval.label}>
      <div class="approval-head">
        <div>
          <p class="detail">{origin.filter(Boolean).join(" · ")}</p>
          <h2>{question ? t.question.asks(agent) : headingOf(call, verdict)}</h2>
          {delegated && <p class="detail caution">{delegated}</p>}
        </div>
        <button type="button" class="icon-button" aria-label={t.approval.putAside} onClick={onPutAside}>
          <Icon name="down" />
        </button>
      </div>
      {question ? (
        <QuestionForm
          id={approval.id}
          question={question}
          wrongFields={wrongFields}
          disabled={busy || offline}
          guarded={guarded}
          onAnswer={answer}
        >
          {notice}
        </QuestionForm>
      ) : (
        <>
          <ScrollBox class="approval-body">
            {verdict.gate ? (
              <GatewayCallDetails gate={verdict.gate} call={call} folder={approval.cwd} />
            ) : verdict.connection ? (
              <>
                <CodeBlock text={call.title} />
                <p class="detail">
                  {verdict.connection.job ? t.connection.holdsForJob : t.connection.holdsForTurn}
                </p>
              </>
            ) : (
              <AgentRequest call={call} folder={approval.cwd ?? ""} />
            )}
          </ScrollBox>
          {step === "decide" && <VerdictNote verdict={verdict} />}
          {notice}
          <AnswerButtons
            approval={approval}
            steerable={steerable}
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

function AgentRequest({ call, folder }: { call: ToolCall; folder: string }) {
  return (
    <>
      <Folder label={t.folder} path={folder} />
      {call.cwd && call.cwd !== folder && <Folder label={t.approval.runsIn} path={call.cwd} stressed />}
      <ToolCallDetails call={call} folder={folder}>
        {call.content && (
          <p class="plain muted">
            <LongText text={call.content} />
          </p>
        )}
      </ToolCallDetails>
    </>
  );
}

function Folder({ label, path, stressed }: { label: string; path: string; stressed?: boolean }) {
  return (
    <p class={stressed ? "approval-folder stressed" : "approval-folder"}>
      <span>{label}</span>
      <span class="path">
        <ExactText text={path} />
      </span>
    </p>
  );
}
