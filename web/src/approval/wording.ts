import { fields } from "../acp/json";
import type { ToolCall } from "../acp/toolCall";
import type { Approval, Gate, Kind } from "../api/types";
import { t } from "../i18n";
import type { Host } from "../state/host";

/** The session's agent, or outside any session the gate's caller. */
export const askerOf = ({ agent, verdict }: Approval, computer: Host) =>
  agent ? computer.agentName(agent) : (verdict.gate?.caller ?? "");

export const verbOf = (kind: Kind, gate?: Gate | null) => (gate ? t.gate.verb : t.verb[kind]);

export const argumentsOf = (call: ToolCall) => fields(fields(call.input).arguments);

export function gateSummary({ server, tool }: Gate, call: ToolCall) {
  const lines = Object.entries(argumentsOf(call)).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return [`${server}: ${tool}`, ...lines].join("\n");
}
