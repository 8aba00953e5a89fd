import { readToolCall, summary } from "../acp/toolCall";
import type { SessionApproval } from "../api/types";
import { age, t } from "../i18n";
import { isWarning, Why } from "../policy/Why";
import { useComputer } from "../state/computers";
import { Exact } from "../text/Exact";
import { baseName } from "../text/path";
import { Icon } from "../ui/Icon";

const PREVIEW_CHARS = 300;

/** A preview, so it can't be answered here: it opens the whole request. */
export function ApprovalCard({ approval, now }: { approval: SessionApproval; now: number }) {
  const computer = useComputer();
  const { question } = approval;
  const call = readToolCall(approval.toolCall);
  const preview = (question?.message ?? summary(call)).slice(0, PREVIEW_CHARS);
  const agent = computer.agentName(approval.agent);
  const origin = [
    computer.label.value,
    computer.link.cutOff.value && t.computers.offline,
    agent,
    baseName(approval.cwd),
  ];
  return (
    <a class="approval-card" href={computer.href.approval(approval.session, approval.id)}>
      <span class="row-line">
        <Icon name={question ? "question" : call.kind} />
        <strong>{question ? t.question.asks(agent) : t.verb[call.kind]}</strong>
        <time class="detail">{age(approval.at, now)}</time>
      </span>
      {preview && (
        <span class={question ? "plain" : "code"}>
          <span class="preview">
            <Exact text={preview} />
          </span>
        </span>
      )}
      {isWarning(approval.verdict) && <Why verdict={approval.verdict} />}
      <span class="row-line">
        <span class="row-text detail">
          <span class="one-line">{approval.title}</span>
          <span class="one-line">{origin.filter(Boolean).join(" · ")}</span>
        </span>
        <span class="review">{question ? t.question.answer : t.approval.review}</span>
      </span>
    </a>
  );
}
