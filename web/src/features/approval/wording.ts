import type { ToolCall } from "../../api/toolCall";
import type { Approval, GatewayCall, ToolKind, Verdict } from "../../api/types";
import { fields } from "../../api/untrustedJson";
import type { Host } from "../../data/host";
import { t } from "../../ui/i18n";

/** Names who is asking: a job, the session's agent, or the gateway's client if the approval has no session. */
export function askerOf({ agent, verdict }: Approval, computer: Host) {
  if (verdict.connection?.job) return t.connection.job;
  return agent ? computer.agentName(agent) : (verdict.gate?.caller ?? "");
}

export const headingOf = (call: ToolCall, { connection, gate }: Verdict) =>
  connection ? t.connection.verb : verbOf(call.kind, gate);

export const verbOf = (kind: ToolKind, gate?: GatewayCall | null) =>
  gate ? (gate.tool === "server/start" ? t.gate.start : t.gate.verb) : t.verb[kind];

export const argumentsOf = (call: ToolCall) => fields(fields(call.input).arguments);

export function summarizeGatewayCall({ server, tool }: GatewayCall, call: ToolCall) {
  const lines = Object.entries(argumentsOf(call)).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return [`${server}: ${tool}`, ...lines].join("\n");
}
