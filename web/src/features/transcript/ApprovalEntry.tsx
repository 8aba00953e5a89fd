import { readToolCall, summarizeCall } from "../../api/toolCall";
import { fields } from "../../api/untrustedJson";
import type { Item } from "../../data/session/fold";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { describeResolution } from "../../ui/text/resolution";
import { GatewayCallDetails } from "../approval/GatewayCallDetails";
import { ToolCallDetails } from "../approval/ToolCallDetails";
import { VerdictReason } from "../policy/VerdictText";
import { CallPreview } from "./ToolEntry";

/** How far back to look for an approval's tool call. An agent may announce many calls before asking about any. */
const BATCH_ITEMS = 40;

type ApprovalItem = Extract<Item, { kind: "approval" }>;

export function ApprovalEntry({ approval, folder }: { approval: ApprovalItem; folder: string }) {
  const call = readToolCall(approval.call);
  const gate = approval.verdict?.gate;
  const { tone, text } = describe(approval);
  const line = (
    <>
      <Icon name="shield" />
      <span class={`line-state ${tone}`}>{text}</span>
      <CallPreview call={call} />
    </>
  );
  return (
    <>
      <Disclosure summary={line}>
        {() =>
          gate ? (
            <GatewayCallDetails gate={gate} call={call} />
          ) : (
            <ToolCallDetails call={call} folder={folder} />
          )
        }
      </Disclosure>
      {approval.verdict?.action === "deny" && <ApprovalFootnote approval={approval} />}
    </>
  );
}

/** Shows an approval's outcome as a short line under its tool call. */
export function ApprovalFootnote({ approval }: { approval: ApprovalItem }) {
  const { tone, text } = describe(approval);
  const { verdict } = approval;
  return (
    <p class={`verdict ${tone}`}>{verdict?.action === "deny" ? <VerdictReason verdict={verdict} /> : text}</p>
  );
}

export function repeatsCall(item: Item, previous?: Item) {
  if (item.kind !== "approval" || previous?.kind !== "tool") return false;
  const sameCall = fields(item.call).toolCallId === previous.id;
  return sameCall && summarizeCall(readToolCall(item.call)) === summarizeCall(readToolCall(previous.call));
}

/** Whether an approval can be hidden: the policy allowed a call that is already shown, or left it to the gateway. */
export function isRedundant(items: Item[], index: number) {
  const item = items[index];
  if (item?.kind !== "approval" || item.verdict?.action !== "allow") return false;
  if (item.verdict.code === "at_gate") return true;
  if (repeatsCall(item, items[index - 1])) return ["default", "fenced"].includes(item.verdict.code);
  return items.slice(Math.max(0, index - BATCH_ITEMS), index).some((earlier) => repeatsCall(item, earlier));
}

function describe({ verdict, outcome }: ApprovalItem) {
  // The verdict arrives before the policy's automatic answer. Use it, so that the call never shows as waiting.
  if (verdict && verdict.action !== "ask") return byPolicy(verdict.action);
  if (!outcome) return { tone: "asking", text: t.outcome.waiting };
  const { decision, by } = outcome;
  if (by === "policy" && decision !== "cancelled") return byPolicy(decision);
  return { tone: decision, text: describeResolution(t.outcome, outcome) };
}

const byPolicy = (action: "allow" | "deny") => ({
  tone: action === "deny" ? "deny" : "quiet",
  text: t.outcome.policy[action],
});
