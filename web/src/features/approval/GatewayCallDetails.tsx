import type { ToolCall } from "../../api/toolCall";
import type { GatewayCall } from "../../api/types";
import { type Fields, readable } from "../../api/untrustedJson";
import { t } from "../../ui/i18n";
import { Diff } from "../../ui/text/Diff";
import { ExactText } from "../../ui/text/ExactText";
import { Facts } from "../../ui/text/Facts";
import { CodeBlock } from "./ToolCallDetails";
import { argumentsOf } from "./wording";

/** More arguments than this share one box. */
const MAX_BOXES = 30;

type Props = { gate: GatewayCall; call: ToolCall; folder?: string | null };

/** A call of an MCP server's tool, as the gate holds it. */
export function GatewayCallDetails({ gate: { server, tool, caller, change }, call, folder }: Props) {
  return (
    <>
      <Facts
        facts={[
          [t.gate.server, server],
          [t.gate.tool, tool],
          [t.gate.caller, caller],
          [t.folder, folder],
        ]}
      />
      {change && (
        <>
          <Diff diff={{ path: tool, ...change }} />
          <p class="detail">{t.gate.allowAccepts}</p>
        </>
      )}
      <Arguments values={argumentsOf(call)} />
    </>
  );
}

/** Each value has a box, so that a text keeps its lines and none can pass for another argument. */
function Arguments({ values }: { values: Fields }) {
  const entries = Object.entries(values);
  if (!entries.length) return <p class="detail">{t.gate.noArguments}</p>;
  if (entries.length > MAX_BOXES) return <CodeBlock text={readable(values)} />;
  return (
    <dl class="arguments">
      {entries.map(([name, value]) => (
        <>
          <dt class="path muted">
            <ExactText text={name} />
          </dt>
          <dd>
            <CodeBlock text={readable(value).trim() ? readable(value) : JSON.stringify(value)} />
          </dd>
        </>
      ))}
    </dl>
  );
}
