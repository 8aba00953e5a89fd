import { mergeToolCall } from "../../api/toolCall";
import type {
  Attachment,
  ChangeCounts,
  Decision,
  Event,
  Fork,
  Job,
  Memory,
  Resolution,
  Shipment,
  UsageLimit,
  Verdict,
  Wording,
} from "../../api/types";
import { blockText, type Fields, fields, list, text } from "../../api/untrustedJson";

export type PlanStep = { text: string; status: string };

/** One entry of the transcript. Items are immutable, so a view can skip rendering those that are unchanged. */
export type Item = { seq: number } & (
  | { kind: "prompt"; turn?: string; text: string; attachments?: Attachment[]; context?: unknown }
  | { kind: "joined"; text: string; attachments?: Attachment[] }
  | { kind: "agentTurn" }
  | { kind: "message" | "thought"; messageId: string; text: string }
  | { kind: "tool"; id: string; call: Fields; announced: boolean; decision?: Decision }
  | { kind: "plan"; steps: PlanStep[] }
  | {
      kind: "approval";
      id: string;
      call?: unknown;
      verdict?: Verdict | null;
      question?: string;
      outcome?: Resolution;
    }
  | { kind: "notice"; code: string; message: string; wording?: Wording | null }
  | {
      kind: "end";
      turn: string;
      stopReason: string;
      changes?: ChangeCounts | null;
      usageLimit?: UsageLimit | null;
    }
  | { kind: "undone"; id: string; paths: string[]; by: string; changes?: ChangeCounts | null; redo?: boolean }
  | { kind: "shipment"; shipment: Shipment }
  | { kind: "handover"; agent: string; by: string }
  | { kind: "forked"; fork: Fork; memory: Memory }
  | { kind: "rewound"; from: number; by: string; memory: Memory }
  | { kind: "job"; id: string; job: Job["kind"]; command?: string; state?: Job["state"] }
  | { kind: "setupSkipped"; by: string }
  | { kind: "worktreeRemoved"; by: string }
  | { kind: "worktreeRestored"; head: string | null }
  | { kind: "moved"; folder: string; project?: string }
  | { kind: "leash"; event: Extract<Event, { type: "leash_changed" | "fence_blocked" }> }
);

/** Returns `items` with later events applied. It is used both for transcript pages and for the live stream. */
export function fold(items: Item[], events: Event[]): Item[] {
  const folded = [...items];
  for (const event of events) {
    const item = toItem(event);
    if (item) add(folded, item);
  }
  return folded;
}

/** Adds an earlier page before `items`, and rejoins any item that the page boundary had split. */
export function prepend(earlier: Event[], items: Item[]): Item[] {
  const folded = fold([], earlier);
  for (const item of items) add(folded, item);
  return folded;
}

const beginsTurn = (item?: Item) => item?.kind === "prompt" || item?.kind === "agentTurn";

/** Whether the agent has produced output outside a turn. The history of an adopted session doesn't count. */
export function actedSinceTurn(items: Item[]) {
  const edge = items.findLastIndex(
    (item) => item.kind === "end" || item.kind === "handover" || beginsTurn(item),
  );
  if (beginsTurn(items[edge])) return false;
  return items
    .slice(edge + 1)
    .some(({ kind }) => kind === "message" || kind === "thought" || kind === "tool");
}

function toItem(event: Event): Item | undefined {
  const { seq } = event;
  switch (event.type) {
    case "earlier_prompt":
      return { seq, kind: "prompt", text: event.text };
    case "prompt_joined":
      return { seq, kind: "joined", text: event.text, attachments: event.attachments };
    case "turn_started":
      if (event.origin) return { seq, kind: "agentTurn" };
      return {
        seq,
        kind: "prompt",
        turn: event.promptId,
        text: event.text,
        attachments: event.attachments,
        context: event.context,
      };
    case "ship_ended":
      return { seq, kind: "shipment", shipment: event };
    case "handed_over":
      return { seq, kind: "handover", agent: event.agent, by: event.by };
    case "forked":
      return { seq, kind: "forked", fork: event, memory: event.parent.memory };
    case "rewound":
      return { seq, kind: "rewound", from: event.from, by: event.by, memory: event.memory };
    case "job_started":
      return { seq, kind: "job", id: event.jobId, job: event.kind, command: event.command };
    case "job_ended":
      return { seq, kind: "job", id: event.jobId, job: event.kind, state: event.state };
    case "setup_skipped":
      return { seq, kind: "setupSkipped", by: event.by };
    case "worktree_removed":
      return { seq, kind: "worktreeRemoved", by: event.by };
    case "worktree_restored":
      return { seq, kind: "worktreeRestored", head: event.head };
    case "moved":
      return { seq, kind: "moved", folder: event.cwd, project: event.worktree?.project };
    case "leash_changed":
    case "fence_blocked":
      return { seq, kind: "leash", event };
    case "turn_ended":
      return {
        seq,
        kind: "end",
        turn: event.promptId,
        stopReason: event.stopReason,
        changes: event.changes,
        usageLimit: event.usageLimit,
      };
    case "undone":
      return {
        seq,
        kind: "undone",
        id: event.undoId,
        paths: event.paths,
        by: event.by,
        changes: event.changes,
        redo: event.redo,
      };
    case "notice":
      return { seq, kind: "notice", code: event.code, message: event.message, wording: event.wording };
    case "approval_requested": {
      const { approvalId: id, toolCall: call, verdict, question } = event;
      return { seq, kind: "approval", id, call, verdict, question: question?.message };
    }
    case "approval_updated":
      return { seq, kind: "approval", id: event.approvalId, call: event.toolCall, verdict: event.verdict };
    case "approval_resolved":
      return {
        seq,
        kind: "approval",
        id: event.approvalId,
        outcome: { decision: event.decision, by: event.by, cause: event.cause ?? null },
      };
    case "update":
      return updateToItem(seq, fields(event.update));
  }
}

function updateToItem(seq: number, { sessionUpdate, ...update }: Fields): Item | undefined {
  switch (sessionUpdate) {
    case "agent_message_chunk":
    case "agent_thought_chunk": {
      const kind = sessionUpdate === "agent_message_chunk" ? "message" : "thought";
      return { seq, kind, messageId: text(update.messageId), text: blockText(update.content) };
    }
    case "tool_call":
    case "tool_call_update": {
      const announced = sessionUpdate === "tool_call";
      return { seq, kind: "tool", id: text(update.toolCallId), call: mergeToolCall({}, update), announced };
    }
    case "plan": {
      const entries = list(update.entries).map(fields);
      const steps = entries.map((entry) => ({ text: text(entry.content), status: text(entry.status) }));
      return { seq, kind: "plan", steps };
    }
  }
}

function add(items: Item[], item: Item) {
  if (item.kind === "notice" && item.code === "fork_failed") {
    const at = items.findLastIndex((other) => "memory" in other);
    const planned = items[at];
    if (planned && "memory" in planned) items[at] = { ...planned, memory: "briefing" };
  }
  const index = indexToJoin(items, item);
  const earlier = items[index];
  if (earlier) items[index] = join(earlier, item);
  else items.push(item);
  const added = items.at(index);
  if (added?.kind === "approval" && added.outcome) {
    markDecision(items, added.call);
    if (added.verdict?.gate && added.outcome.decision === "deny") markDeniedAtGate(items, added.verdict.gate);
  } else if (item.kind === "tool" && !earlier) markDecision(items, { toolCallId: item.id });
}

/** Copies the answer to a call's latest approval onto the call. An agent may report either of the two first. */
function markDecision(items: Item[], call: unknown) {
  const id = text(fields(call).toolCallId);
  const isItsApproval = (other: Item) =>
    other.kind === "approval" && other.question === undefined && fields(other.call).toolCallId === id;
  const approval = items[lastInTurn(items, isItsApproval)];
  if (approval?.kind !== "approval") return;
  const index = lastInTurn(items, (other) => other.kind === "tool" && other.id === id);
  const tool = items[index];
  if (tool?.kind === "tool") items[index] = { ...tool, decision: approval.outcome?.decision };
}

/** The gateway doesn't know the agent's id for a call. So the call is found by its title, if only one running call fits. */
function markDeniedAtGate(items: Item[], { server, tool }: { server: string; tool: string }) {
  // Each agent puts its own punctuation in and between the two names.
  const bare = (name: string) => name.replace(/[^\p{L}\p{N}]/gu, "");
  const fits = (item: Item) =>
    item.kind === "tool" &&
    item.decision !== "deny" &&
    !["completed", "failed"].includes(text(item.call.status)) &&
    [server, tool].every((name) => bare(text(item.call.title)).includes(bare(name)));
  const [call, another] = items.slice(items.findLastIndex(beginsTurn) + 1).filter(fits);
  if (call?.kind === "tool" && !another) items[items.lastIndexOf(call)] = { ...call, decision: "deny" };
}

function lastInTurn(items: Item[], matches: (other: Item) => boolean) {
  const index = items.findLastIndex((other) => beginsTurn(other) || matches(other));
  return beginsTurn(items[index]) ? -1 : index;
}

/** Returns the index of the earlier item that `item` continues, or -1 if it starts a new one. */
function indexToJoin(items: Item[], item: Item): number {
  switch (item.kind) {
    case "message":
    case "thought": {
      const last = items.at(-1);
      return last?.kind === item.kind && last.messageId === item.messageId ? items.length - 1 : -1;
    }
    case "tool": {
      const same = (other: Item) => other.kind === "tool" && other.id !== "" && other.id === item.id;
      // Some agents reuse tool call ids in each turn, so a new call only matches within its own turn.
      return item.announced ? lastInTurn(items, same) : items.findLastIndex(same);
    }
    case "plan":
      return lastInTurn(items, (other) => other.kind === "plan");
    case "approval":
    case "job":
      return items.findLastIndex((other) => other.kind === item.kind && other.id === item.id);
    default:
      return -1;
  }
}

function join(earlier: Item, later: Item): Item {
  if (earlier.kind === "tool" && later.kind === "tool") {
    return { ...earlier, call: mergeToolCall(earlier.call, later.call) };
  }
  if ("text" in earlier && "text" in later) return { ...earlier, text: earlier.text + later.text };
  return { ...earlier, ...later, seq: earlier.seq };
}
