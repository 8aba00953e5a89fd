import type { ContentBlock } from "@agentclientprotocol/sdk";
import { PNG } from "../../support/png";
import {
  ask,
  hang,
  printed,
  type Step,
  say,
  script,
  shell,
  text,
  update,
  waitFor,
} from "../../support/script";
import { expect, test } from "../fixtures";

test("cancel ends the editor's turn, or the phone's if the editor has none", async ({ daemon, editor }) => {
  const session = await editor.session();
  const turn = editor.prompt(session, script("Mine", say("Working"), hang));
  await editor.shows(session, "agent: Working");
  await editor.cancel(session);
  expect(await turn).toBe("cancelled");

  await daemon.prompt(session, script("The phone's", say("Busy"), hang));
  await editor.shows(session, "agent: Working", "user: The phone's", "agent: Busy");
  await editor.cancel(session);
  await expect.poll(() => daemon.stopReasons(session)).toEqual(["cancelled", "cancelled"]);

  const hasty = editor.prompt(session, script("Cancelled at once", hang));
  await editor.cancel(session);
  expect(await hasty).toBe("cancelled");

  const abort = new AbortController();
  const prompt = { sessionId: session, prompt: [{ type: "text" as const, text: script("Withdrawn", hang) }] };
  const withdrawn = editor.agent.request("session/prompt", prompt, { cancellationSignal: abort.signal });
  await daemon.reaches(session, "running");
  abort.abort();
  expect(await withdrawn).toEqual({ stopReason: "cancelled" });
  expect(await editor.prompt(session, "Again")).toBe("end_turn");
});

test("a prompt waits behind the phone's turn, and cancel takes back only that", async ({
  daemon,
  editor,
}) => {
  const [session, gate] = [await editor.session(), daemon.gate()];
  const queued = async () => (await daemon.get(`/sessions/${session}`)).queue.length;
  await daemon.prompt(session, script("The phone's", waitFor(gate.path), say("First")));
  await daemon.reaches(session, "running");

  const regretted = editor.prompt(session, script("Regretted", say("Never")));
  await expect.poll(queued).toBe(1);
  await editor.cancel(session);
  expect(await regretted).toBe("cancelled");
  expect(await queued()).toBe(0);

  const patient = editor.prompt(session, script("Patient", say(", second")));
  await expect.poll(queued).toBe(1);
  gate.open();
  expect(await patient).toBe("end_turn");
  await editor.shows(session, "user: The phone's", "agent: First, second");
  expect(await daemon.stopReasons(session)).toEqual(["end_turn", "end_turn"]);
});

test("the editor hears why the turn before its own failed, and how its prompt was edited", async ({
  daemon,
  editor,
}) => {
  const [session, gate] = [await editor.session(), daemon.gate()];
  const queued = async () => (await daemon.get(`/sessions/${session}`)).queue;
  const fails = script("Fails", waitFor(gate.path), ["end", { error: { code: -1, message: "No quota" } }]);
  await daemon.prompt(session, fails);
  await daemon.reaches(session, "running");
  const held = editor.prompt(session, "Held");
  await expect.poll(queued).toHaveLength(1);
  gate.open();
  expect(await held).toMatchObject({ message: expect.stringContaining("did not run") });
  expect(editor.updates(session, "tool_call").map((call) => call.title)).toEqual([
    expect.stringContaining("No quota"),
  ]);

  await daemon.prompt(session, script("Asks", ask(shell("make"))));
  const edited = editor.prompt(session, "Before");
  await expect.poll(queued).toMatchObject([{ text: "Before" }, { text: "Held" }]);
  await daemon.request("PATCH", `/sessions/${session}/prompts/${(await queued())[0].id}`, { text: "After" });
  await daemon.allowNext();
  expect(await edited).toBe("end_turn");
  expect(editor.updates(session, "user_message_chunk").at(-1)).toMatchObject({ content: text("After") });
});

test("images, embedded files and links reach the agent", async ({ daemon, editor, openEditor }) => {
  const session = await editor.session();
  const image: ContentBlock = { type: "image", mimeType: "image/png", data: PNG };
  const link = { type: "resource_link", name: "a.rs", uri: `file://${daemon.work}/a.rs` } as const;
  const file = {
    type: "resource",
    resource: { uri: `file://${daemon.work}/b.rs`, text: "fn b() {}" },
  } as const;
  expect(await editor.prompt(session, "Look", link, file, image)).toBe("end_turn");
  expect(daemon.agentsGot("session/prompt")).toMatchObject([{ prompt: [text("Look"), link, file, image] }]);
  expect(await daemon.prompts(session)).toMatchObject([
    { by: "Zed", attachments: [{ mimeType: "image/png" }] },
  ]);

  const alone = await editor.agent.request("session/prompt", { sessionId: session, prompt: [image] });
  expect(alone.stopReason).toBe("end_turn");
  const later = await openEditor();
  await later.load(session);
  const picture = (before: string) => expect.stringMatching(new RegExp(`^user: ${before}.*image`, "s"));
  await later.shows(session, picture("Look"), "agent: ok", picture(""), "agent: ok");

  await editor.prompt(session, "Before:", image, link);
  const labelled = [text("Before:"), text("[attachment 1]"), link, image];
  expect(daemon.agentsGot("session/prompt").at(-1).prompt).toEqual(labelled);
});

test("slash commands follow the new session, come again at a load, and run", async ({
  daemon,
  openEditor,
}) => {
  const editor = await openEditor("plain");
  const session = await editor.session();
  const offered = (to = editor) => to.updates(session, "available_commands_update").at(-1)?.availableCommands;
  await expect.poll(offered).toMatchObject([{ name: "early" }]);
  expect(editor.heard.slice(0, 2)).toEqual(["initialize", "session/new"]);

  const availableCommands = [{ name: "review", description: "Review a branch", input: { hint: "branch" } }];
  await editor.prompt(
    session,
    script("Learn", update("available_commands_update", { availableCommands }), say("ok")),
  );
  await expect.poll(offered).toEqual(availableCommands);

  const later = await openEditor("plain");
  await later.load(session);
  await expect.poll(() => offered(later)).toEqual(availableCommands);
  await later.prompt(session, "/review main");
  expect(daemon.agentsGot("session/prompt").at(-1).prompt).toEqual([text("/review main")]);
});

test("a turn ends with the agent's reason, or with an error that has the cause", async ({ editor }) => {
  const session = await editor.session();
  const ending = (...steps: Step[]) => editor.prompt(session, script("End", say("."), ...steps));
  const failure = (code: number, cause: string) => ({ code, message: expect.stringContaining(cause) });

  expect(await ending(["end", { result: { stopReason: "max_tokens" } }])).toBe("max_tokens");
  expect(await ending(["end", { result: { stopReason: "bored" } }])).toBe("end_turn");
  expect(await ending(["end", { error: { code: -1, message: "Overloaded" } }])).toEqual(
    failure(-32603, "Overloaded"),
  );
  expect(await ending(["end", { error: { code: -32000, message: "Expired" } }])).toEqual(
    failure(-32000, "Expired"),
  );
  expect(await ending(["stderr", "out of memory"], ["exit", 3])).toEqual(failure(-32603, "out of memory"));
  expect(await ending()).toBe("end_turn");
  expect(editor.updates(session, "tool_call")).toEqual([]);
});

test("malformed and unknown updates never reach the editor, live or replayed", async ({
  editor,
  openEditor,
}) => {
  const session = await editor.session();
  const steps: Step[] = [
    say("Before"),
    update("weather", { sky: "blue" }),
    update("notice", { severity: "info", title: "Not offered" }),
    update("agent_message_chunk", {}),
    update("agent_message_chunk", { content: { type: "hologram" } }),
    update("agent_thought_chunk", { content: { type: "text", text: 7 } }),
    update("tool_call", { title: "No id" }),
    update("tool_call", {
      toolCallId: "odd",
      kind: "dance",
      status: 7,
      locations: [{ line: -1 }],
      content: "no",
    }),
    update("tool_call_update", { toolCallId: "orphan", content: [{ type: "terminal", terminalId: "t" }, 7] }),
    update("plan", { entries: [{ content: "No status" }] }),
    update("usage_update", { used: -1, size: "big" }),
    update("available_commands_update", { availableCommands: [{ name: "bare" }, null] }),
    update("config_option_update", { configOptions: [{ id: "half" }] }),
    ["update", { noKind: true }],
    ["raw", btoa("Not JSON\n")],
    say(" \u2028 after"),
  ];
  expect(await editor.prompt(session, script("Misbehave", ...steps))).toBe("end_turn");
  await editor.shows(session, "agent: Before \u2028 after");

  const later = await openEditor();
  await later.load(session);
  await later.shows(session, expect.stringMatching(/^user: Misbehave/), "agent: Before \u2028 after");
  expect(later.updates(session, "tool_call").map((call) => call.toolCallId)).toEqual(["odd", "orphan"]);
  expect([...editor.heard, ...later.heard]).not.toContain("notice");
});

test("a command's streamed output is the call's content, live and in a replay", async ({ editor }) => {
  const session = await editor.session();
  const content = [{ type: "terminal", terminalId: "t" }];
  const steps = [
    update("tool_call", { toolCallId: "t", title: "Count", content }),
    printed("t", "\u001b[31mone\u001b[0m\n"),
    printed("t", "```two\n"),
    update("tool_call_update", { toolCallId: "t", status: "completed" }),
  ];
  await editor.prompt(session, script("Run", ...steps, say("Counted.")));
  await editor.load(session);

  const block = (output: string) => [{ type: "content", content: text(output) }];
  const whole = block("````\none\n```two\n````");
  const shown = editor.updates(session, "tool_call", "tool_call_update").map((call) => call.content);
  expect(shown.slice(1)).toEqual([block("```\none\n```"), whole, undefined, whole]);
});

for (const ending of ["its call ends", "its turn ends", "it falls silent"]) {
  test(`a long output is not sent again for each chunk, and is whole when ${ending}`, async ({ editor }) => {
    const session = await editor.session();
    const lines = Array.from({ length: 200 }, (_, n) => `${n} ${"x".repeat(300)}\n`);
    const steps = [
      update("tool_call", { toolCallId: "t", title: "Build" }),
      ...[...lines, "done\n"].map((line) => printed("t", line)),
    ];
    if (ending === "its call ends")
      steps.push(update("tool_call_update", { toolCallId: "t", status: "failed" }));
    if (ending === "it falls silent") steps.push(["sleep", 600]);
    const prompted = editor.prompt(session, script("Run", ...steps));

    const sent = () => editor.updates(session, "tool_call_update").filter((call) => call.content);
    const whole = [{ type: "content", content: text(`\`\`\`\n${lines.join("")}done\n\`\`\``) }];
    if (ending === "it falls silent") {
      await expect.poll(() => sent().at(-1)?.content).toEqual(whole);
      await editor.cancel(session);
    }
    await prompted;
    expect(sent().at(-1)?.content).toEqual(whole);
    expect(sent().length).toBeLessThan(lines.length / 2);
  });
}
