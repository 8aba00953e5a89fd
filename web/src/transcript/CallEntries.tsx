import { fields, readable } from "../acp/json";
import { readToolCall, summary, type ToolCall } from "../acp/toolCall";
import { Request } from "../approval/Request";
import { t } from "../i18n";
import { Exact } from "../text/Exact";
import { LongText } from "../text/LongText";
import { Disclosure } from "../ui/Disclosure";
import { Icon } from "../ui/Icon";
import type { Item, Outcome } from "./fold";

const PREVIEW_CHARS = 200;

type Props = { toolCall: unknown; folder: string };

export function ToolEntry({ toolCall, ended, folder }: Props & { ended: boolean }) {
  const call = readToolCall(toolCall);
  const unfinished = call.status === "pending" || call.status === "in_progress";
  const status = ended && unfinished ? "cancelled" : call.status;
  const line = (
    <>
      <Icon name={call.kind} />
      <Preview call={call} />
      <span class={`line-state ${status}`}>{t.toolStatus[status]}</span>
    </>
  );
  return (
    <Disclosure summary={line}>
      {() => (
        <Request call={call} folder={folder}>
          <Output text={call.content || readable(call.output)} />
        </Request>
      )}
    </Disclosure>
  );
}

export function ApprovalEntry({ toolCall, outcome, folder }: Props & { outcome?: Outcome }) {
  const call = readToolCall(toolCall);
  const line = (
    <>
      <Icon name="shield" />
      <span class={`line-state ${outcome?.decision ?? "asking"}`}>{describe(outcome)}</span>
      <Preview call={call} />
    </>
  );
  return <Disclosure summary={line}>{() => <Request call={call} folder={folder} />}</Disclosure>;
}

/** An approval as a footnote to its call. */
export function Verdict({ outcome }: { outcome?: Outcome }) {
  return <p class={`verdict ${outcome?.decision ?? "asking"}`}>{describe(outcome)}</p>;
}

export function echoes(item: Item, previous?: Item) {
  if (item.kind !== "approval" || previous?.kind !== "tool") return false;
  const sameCall = fields(item.call).toolCallId === previous.id;
  return sameCall && summary(readToolCall(item.call)) === summary(readToolCall(previous.call));
}

function describe(outcome?: Outcome) {
  if (!outcome) return t.outcome.waiting;
  if (outcome.decision === "cancelled") return t.outcome.cancelled;
  return t.outcome[outcome.decision](outcome.by === "terminal" ? t.outcome.terminal : outcome.by);
}

function Preview({ call }: { call: ToolCall }) {
  return (
    <span class={call.command ? "line-text command" : "line-text"}>
      <Exact text={summary(call).slice(0, PREVIEW_CHARS) || t.verb[call.kind]} />
    </span>
  );
}

function Output({ text }: { text: string }) {
  if (!text) return null;
  // Some agents fence their output as Markdown, and commands colour theirs.
  const unfenced = text.match(/^(`{3,})\w*\n(.*)\n\1\s*$/s)?.[2] ?? text;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes start with one
  const plain = unfenced.replace(/\u001b\[[\d;?]*[A-Za-z]/g, "");
  return (
    <pre class="code output">
      <LongText text={plain} />
    </pre>
  );
}
