import { faultIn } from "../../support/acpSchema";
import { expect, test } from "../fixtures";

const rpc = (message: object) => JSON.stringify({ jsonrpc: "2.0", ...message });
const update = (update: object) => rpc({ method: "session/update", params: { sessionId: "s", update } });
const fault = (line: string) => faultIn(line, "agent", (id) => (id === 1 ? "session/prompt" : undefined));

test("the check of each message passes what is valid, and nothing else", () => {
  expect(fault(rpc({ id: 1, result: { stopReason: "end_turn" } }))).toBeUndefined();
  expect(fault(update({ sessionUpdate: "tool_call", toolCallId: "a", title: "Read" }))).toBeUndefined();

  for (const [line, cause] of [
    ["Started the daemon", "no JSON"],
    ['{"id": 1, "result": {"stopReason": "end_turn"}}', "no JSON-RPC"],
    [rpc({ id: 1, result: { stopReason: "interrupted" } }), "no PromptResponse"],
    [rpc({ id: 1, result: { sessionId: "another method's result" } }), "no PromptResponse"],
    [rpc({ id: 2, result: {} }), "no open request"],
    [rpc({ id: 1, error: { code: -32603 } }), "no Error"],
    [update({ sessionUpdate: "tool_call", toolCallId: "a" }), "no SessionNotification"],
    [update({ sessionUpdate: "tool_call_update", toolCallId: "a", title: null }), "a null at"],
    [update({ sessionUpdate: "weather" }), "no SessionNotification"],
    [rpc({ id: 1, method: "session/request_permission", params: {} }), "no RequestPermissionRequest"],
    [rpc({ method: "session/cancel", params: { sessionId: "s" } }), "no Notification of the agent's"],
  ] as const) {
    expect(fault(line), line).toContain(cause);
  }
});
