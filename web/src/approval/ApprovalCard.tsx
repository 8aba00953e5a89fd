import { readToolCall, summary } from "../acp/toolCall";
import type { SessionApproval } from "../api/types";
import { age, t } from "../i18n";
import { isWarning, Why } from "../policy/Why";
import { href } from "../route";
import { agentName } from "../state/overview";
import { Exact } from "../text/Exact";
import { baseName } from "../text/path";
import { Icon } from "../ui/Icon";

const PREVIEW_CHARS = 300;

/** A preview, so it can't be answered here: it opens the whole request. */
export function ApprovalCard({ approval, now }: { approval: SessionApproval; now: number }) {
  const call = readToolCall(approval.toolCall);
  const preview = summary(call).slice(0, PREVIEW_CHARS);
  return (
    <a class="approval-card" href={href.approval(approval.session, approval.id)}>
      <span class="row-line">
        <Icon name={call.kind} />
        <strong>{t.verb[call.kind]}</strong>
        <time class="detail">{age(approval.at, now)}</time>
      </span>
      {preview && (
        <span class="code">
          <span class="preview">
            <Exact text={preview} />
          </span>
        </span>
      )}
      {isWarning(approval.verdict) && <Why verdict={approval.verdict} />}
      <span class="row-line">
        <span class="row-text detail">
          <span class="one-line">{approval.title}</span>
          <span class="one-line">
            {agentName(approval.agent)} · {baseName(approval.cwd)}
          </span>
        </span>
        <span class="review">{t.approval.review}</span>
      </span>
    </a>
  );
}
