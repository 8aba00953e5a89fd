import type { ToolCall } from "../../api/toolCall";
import type { GatewayCall } from "../../api/types";
import { type Fields, readable } from "../../api/untrustedJson";
import { t } from "../../ui/i18n";
import { Diff } from "../../ui/text/Diff";
import { ExactText } from "../../ui/text/ExactText";
import { Facts } from "../../ui/text/Facts";
import { CodeBlock } from "./ToolCallDetails";
import { argumentsOf } from "./wording";

/** With more arguments than this, all of them are shown together as JSON. */
const MAX_BOXES = 30;

type Props = { gate: GatewayCall; call: ToolCall; folder?: string | null };

/** Shows a call to an MCP server's tool that went through the gateway. */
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

/** Each argument has its own box, so that line breaks in a value can't make it look like another argument. */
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
