import { readToolCall, summary } from "../../api/toolCall";
import { fields } from "../../api/untrustedJson";
import type { Item } from "../../data/session/fold";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { whoIs } from "../../ui/text/actorName";
import { GateRequest } from "../approval/GatewayCallDetails";
import { Request } from "../approval/ToolCallDetails";
import { Reason } from "../policy/VerdictText";
import { Preview } from "./ToolEntry";

/** An agent announces a batch of calls, and only then asks about each. */
const BATCH_ITEMS = 40;

type Approval = Extract<Item, { kind: "approval" }>;

export function ApprovalEntry({ approval, folder }: { approval: Approval; folder: string }) {
  const call = readToolCall(approval.call);
  const gate = approval.verdict?.gate;
  const { tone, text } = describe(approval);
  const line = (
    <>
      <Icon name="shield" />
      <span class={`line-state ${tone}`}>{text}</span>
      <Preview call={call} />
    </>
  );
  return (
    <>
      <Disclosure summary={line}>
        {() => (gate ? <GateRequest gate={gate} call={call} /> : <Request call={call} folder={folder} />)}
      </Disclosure>
      {approval.verdict?.action === "deny" && <Footnote approval={approval} />}
    </>
  );
}

/** An approval as a footnote to its call. */
export function Footnote({ approval }: { approval: Approval }) {
  const { tone, text } = describe(approval);
  const { verdict } = approval;
  return <p class={`verdict ${tone}`}>{verdict?.action === "deny" ? <Reason verdict={verdict} /> : text}</p>;
}

export function echoes(item: Item, previous?: Item) {
  if (item.kind !== "approval" || previous?.kind !== "tool") return false;
  const sameCall = fields(item.call).toolCallId === previous.id;
  return sameCall && summary(readToolCall(item.call)) === summary(readToolCall(previous.call));
}

/** Whether an item only says that the policy allowed a call that has a line of its own, or left it to the gate. */
export function addsNothing(items: Item[], index: number) {
  const item = items[index];
  if (item?.kind !== "approval" || item.verdict?.action !== "allow") return false;
  if (item.verdict.code === "at_gate") return true;
  if (echoes(item, items[index - 1])) return item.verdict.code === "default";
  return items.slice(Math.max(0, index - BATCH_ITEMS), index).some((earlier) => echoes(item, earlier));
}

function describe({ verdict, outcome }: Approval) {
  // The verdict comes before the policy's answer, so such a call never reads as waiting.
  if (verdict && verdict.action !== "ask") return byPolicy(verdict.action);
  if (!outcome) return { tone: "asking", text: t.outcome.waiting };
  const { decision, by } = outcome;
  if (decision === "cancelled") return { tone: decision, text: t.outcome.cancelled };
  return by === "policy" ? byPolicy(decision) : { tone: decision, text: t.outcome[decision](whoIs(by)) };
}

const byPolicy = (action: "allow" | "deny") => ({
  tone: action === "deny" ? "deny" : "quiet",
  text: t.outcome.policy[action],
});
