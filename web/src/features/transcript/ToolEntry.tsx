import { readToolCall, summarizeCall, type ToolCall } from "../../api/toolCall";
import type { Decision } from "../../api/types";
import { readable } from "../../api/untrustedJson";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { ToolCallDetails } from "../approval/ToolCallDetails";

const PREVIEW_CHARS = 200;

type Props = { toolCall: unknown; decision?: Decision; ended: boolean; folder: string };

export function ToolEntry({ toolCall, decision, ended, folder }: Props) {
  const call = readToolCall(toolCall);
  const status = statusOf(call, decision, ended);
  const line = (
    <>
      <Icon name={call.kind} />
      <CallPreview call={call} />
      <span class={`line-state ${status}`}>{t.toolStatus[status]}</span>
    </>
  );
  return (
    <Disclosure summary={line}>
      {() => (
        <ToolCallDetails call={call} folder={folder}>
          <Output text={call.content || readable(call.output)} />
        </ToolCallDetails>
      )}
    </Disclosure>
  );
}

/** Agents report a call that they were not let run as failed, or say no more of it. */
function statusOf({ status }: ToolCall, decision: Decision | undefined, ended: boolean) {
  if (status === "completed") return status;
  if (decision === "deny") return "denied";
  return decision === "cancelled" || (ended && status !== "failed") ? "cancelled" : status;
}

export function CallPreview({ call }: { call: ToolCall }) {
  return (
    <span class={call.command ? "line-text command" : "line-text"}>
      <ExactText text={summarizeCall(call).slice(0, PREVIEW_CHARS) || t.verb[call.kind]} />
    </span>
  );
}

function Output({ text }: { text: string }) {
  if (!text) return null;
  // Strip the Markdown code fence that some agents put around output, and then the terminal's colour codes.
  const unfenced = text.match(/^(`{3,})\w*\n(.*)\n\1\s*$/s)?.[2] ?? text;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes start with one
  const plain = unfenced.replace(/\u001b\[[\d;?]*[A-Za-z]/g, "");
  return (
    <pre class="code output">
      <LongText text={plain} />
    </pre>
  );
}
