import { readToolCall, summarizeCall } from "../../api/toolCall";
import type { Approval } from "../../api/types";
import { useComputer } from "../../data/computer/computers";
import { Icon } from "../../ui/Icon";
import { formatAge, t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { baseName } from "../../ui/text/path";
import { askerOf, headingOf, summarizeGatewayCall } from "../approval/wording";
import { isWarning, VerdictNote } from "../policy/VerdictText";
import { delegationNote } from "../session/StartedBy";

const PREVIEW_CHARS = 300;

/** An approval in the inbox. It shows only a preview, so it links to the full request and has no answer buttons. */
export function ApprovalCard({ approval, now }: { approval: Approval; now: number }) {
  const computer = useComputer();
  const { question } = approval;
  const { gate } = approval.verdict;
  const call = readToolCall(approval.toolCall);
  const request = gate ? summarizeGatewayCall(gate, call) : summarizeCall(call);
  const preview = (question?.message ?? request).slice(0, PREVIEW_CHARS);
  const agent = askerOf(approval, computer);
  const delegated = delegationNote(
    computer.overview.sessions.value?.find(({ id }) => id === approval.session),
  );
  const origin = [
    computer.label.value,
    computer.connection.disconnected.value && t.computers.offline,
    agent,
    approval.cwd && baseName(approval.project ?? approval.cwd),
  ];
  return (
    <a class="approval-card" href={computer.href.approval(approval.session, approval.id)}>
      <span class="row-line">
        <Icon name={question ? "question" : gate ? "plug" : call.kind} />
        <strong>{question ? t.question.asks(agent) : headingOf(call, approval.verdict)}</strong>
        <time class="detail">{formatAge(approval.at, now)}</time>
      </span>
      {preview && (
        <span class={question ? "plain" : "code"}>
          <span class="preview">
            <ExactText text={preview} />
          </span>
        </span>
      )}
      {isWarning(approval.verdict) && <VerdictNote verdict={approval.verdict} />}
      <span class="row-line">
        <span class="row-text detail">
          <span class="one-line">{approval.session ? approval.title : t.gate.noSession}</span>
          {delegated && <span class="one-line caution">{delegated}</span>}
          <span class="one-line">{origin.filter(Boolean).join(" · ")}</span>
        </span>
        <span class="review">{question ? t.question.answer : t.approval.review}</span>
      </span>
    </a>
  );
}
