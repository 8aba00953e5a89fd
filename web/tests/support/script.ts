/** A `do_*` method of testkit/script_agent.py, and its arguments. */
export type Step = [name: string, ...args: unknown[]];

/** A prompt for the scripted agent. Its first line becomes the session's title. */
export const script = (title: string, ...steps: Step[]) => `${title}\nSCRIPT${JSON.stringify(steps)}`;

export const say = (text: string): Step => ["say", text];
export const ask = (toolCall: object): Step => ["ask", toolCall];
export const update = (sessionUpdate: string, fields: object): Step => [
  "update",
  { sessionUpdate, ...fields },
];
/** A chunk of a command's output, as Codex streams it. */
export const printed = (toolCallId: string, data: string) =>
  update("tool_call_update", {
    toolCallId,
    _meta: { terminal_output_delta: { data, terminal_id: toolCallId } },
  });
export const question = (message: string, properties: object = {}, required: string[] = []): Step => [
  "call",
  "elicitation/create",
  { mode: "form", message, requestedSchema: { type: "object", properties, required } },
];
/** Goes on once the test has made this file. */
export const waitFor = (path: string): Step => ["until", path];
/** Keeps the turn running until it is cancelled. */
export const hang: Step = ["sleep", 600];

/** Takes these steps after the turn has ended, as work that the agent begins by itself. */
export const afterTurn = (...steps: Step[]): Step => ["after", ...steps];
export const fail = (message: string): Step => ["end", { error: { code: -32603, message } }];
const fromClaude = (message: object): Step => ["notify", "_claude/sdkMessage", { message }];
/** Reports one of a plan's limits, as the Claude adapter does. */
export const quota = (rateLimitType: string, utilization: number, resets?: Date) =>
  fromClaude({
    type: "rate_limit_event",
    rate_limit_info: {
      status: utilization < 1 ? "allowed" : "rejected",
      rateLimitType,
      utilization,
      resetsAt: resets && resets.getTime() / 1_000,
    },
  });
export const reachLimit = (resets?: Date) => [
  say("Begun"),
  quota("five_hour", 1, resets),
  fromClaude({ type: "result", is_error: true, api_error: "usage_limit_reached" }),
  fail("You've hit your limit"),
];
export const subagent = (title: string, state: "running" | "idle", capabilities = {}) =>
  update("subagent_update", { sessionId: title, title, capabilities, state: { state } });

export const text = (text: string) => ({ type: "text", text });
export const shell = (command: string) => ({ kind: "execute", title: command, rawInput: { command } });
export const edit = (path: string, oldText: string | null, newText: string) => ({
  kind: "edit",
  title: `Edit ${path}`,
  content: [{ type: "diff", path, oldText, newText }],
});

/** What the step `count` says. */
export const counted = (upto: number) => Array.from({ length: upto }, (_, n) => n).join(" ");
