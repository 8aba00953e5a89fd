import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ask, say, script, shell, text, update, waitFor } from "../../support/script";
import { expect, test } from "../fixtures";

test("a turn begun in the editor is approved on the phone, and later opened whole", async ({
  daemon,
  openEditor,
}) => {
  const first = await openEditor("plain");
  const session = await first.session();
  const call = { toolCallId: "tests", ...shell("cargo test") };
  const output = [{ type: "content", content: text("12 passed") }];
  const plan = { entries: [{ content: "Test", priority: "high", status: "pending" }] };
  const steps = [
    update("agent_thought_chunk", { content: text("Hmm") }),
    update("plan", plan),
    update("tool_call", call),
    ask(call),
    update("tool_call_update", { toolCallId: "tests", status: "completed", content: output }),
    say(" All green."),
  ];
  void first.prompt(session, script("Run the tests", ...steps));
  await first.permission();
  await first.close();

  await daemon.allowNext();
  await expect.poll(() => daemon.stopReasons(session)).toEqual(["end_turn"]);
  const { startedBy } = await daemon.get(`/sessions/${session}`);
  expect(startedBy).toMatchObject({ face: "editor", name: "Zed" });
  await daemon.post(`/sessions/${session}/stop`);
  await daemon.reaches(session, "asleep");

  const later = await openEditor("plain");
  await later.load(session);
  await later.shows(session, "user: Run the tests", "agent: [allow_once] All green.");
  expect(
    later.updates(session, "agent_thought_chunk", "plan", "tool_call", "tool_call_update"),
  ).toMatchObject([
    { content: text("Hmm") },
    plan,
    { sessionUpdate: "tool_call", ...call, status: "completed", content: output },
  ]);
  expect(later.heard.lastIndexOf("agent_message_chunk")).toBeLessThan(later.heard.indexOf("session/load"));
  expect(later.permissions).toEqual([]);
  expect(daemon.agentsGot("session/load")).toEqual([]);

  expect(await later.prompt(session, "Go on")).toBe("end_turn");
  expect(later.updates(session, "tool_call").at(-1)?.title).toMatch(/^Longleash: /);
});

test("a long history is replayed in order, and a running turn goes on from it", async ({
  daemon,
  editor,
}) => {
  const ids = Array.from({ length: 1200 }, (_, n) => `call-${n}`);
  const steps = ids.flatMap((id) => [update("tool_call", { toolCallId: id, title: id }), say(`${id} `)]);
  const gate = daemon.gate();
  const session = await daemon.session(script("Work", ...steps, waitFor(gate.path), ["count", 300, 0.002]));
  await daemon.logs(
    session,
    (event) => event.type === "update" && event.update.content?.text === "call-1199 ",
  );

  gate.open();
  await editor.load(session);
  const words = [...ids, ...Array(300).keys()];
  await editor.shows(session, "user: Work", `agent: ${words.join(" ")} `);
  expect(editor.updates(session, "tool_call").map((call) => call.toolCallId)).toEqual(ids);
});

test("calls of two turns that share an id are both replayed", async ({ daemon, editor }) => {
  const turn = (title: string) => script(title, update("tool_call", { toolCallId: "1", title }), say("ok"));
  const session = await daemon.session(turn("First"));
  await daemon.prompt(session, turn("Second"));
  await expect.poll(() => daemon.stopReasons(session)).toHaveLength(2);

  await editor.load(session);
  await expect
    .poll(() => editor.updates(session, "tool_call").map((call) => call.title))
    .toEqual(["First", "Second"]);
});

test("a load shows the context's use, and no call of a cut turn as running", async ({ daemon, editor }) => {
  const running = update("tool_call", { toolCallId: "1", title: "Build", status: "in_progress" });
  const usage = update("usage_update", { used: 5, size: 10 });
  const session = await daemon.session(script("Work", usage, running, waitFor(daemon.gate().path)));
  await daemon.logs(session, (event) => event.type === "update" && event.update.title === "Build");
  await daemon.post(`/sessions/${session}/cancel`);
  await daemon.logs(session, (event) => event.type === "turn_ended");

  await editor.load(session);
  await expect.poll(() => editor.updates(session, "usage_update")).toMatchObject([{ used: 5, size: 10 }]);
  expect(editor.updates(session, "tool_call_update")).toMatchObject([{ toolCallId: "1", status: "failed" }]);
});

test("resume replays nothing, and prompts from elsewhere appear with their answers", async ({
  daemon,
  editor,
}) => {
  const sessionId = await daemon.session(script("Earlier", say("Old")));
  await daemon.logs(sessionId, (event) => event.type === "turn_ended");
  const resumed = await editor.agent.request("session/resume", { sessionId, cwd: daemon.work });
  expect(resumed.modes?.currentModeId).toBe("auto");

  expect(await editor.prompt(sessionId, script("Mine", say("To the editor")))).toBe("end_turn");
  await daemon.prompt(sessionId, script("From the phone", say("To the phone")));
  await editor.shows(sessionId, "agent: To the editor", "user: From the phone", "agent: To the phone");
});

test("the list has the folder's sessions, wherever they began", async ({ daemon, editor }) => {
  const elsewhere = join(daemon.root, "elsewhere");
  mkdirSync(elsewhere);
  const other = await daemon.session(undefined, "script", elsewhere);
  const phones = await daemon.session("From the phone", "plain");
  await daemon.logs(phones, (event) => event.type === "turn_ended");
  const own = await editor.session();
  await editor.prompt(own, "From the editor");

  const listed = await editor.agent.request("session/list", { cwd: `${daemon.work}/` });
  expect(listed.sessions).toMatchObject([
    {
      sessionId: own,
      cwd: daemon.work,
      title: "From the editor",
      updatedAt: expect.stringMatching(/^\d{4}-/),
    },
    { sessionId: phones, cwd: daemon.work, title: "From the phone" },
  ]);
  expect(listed.nextCursor).toBeFalsy();
  const all = await editor.agent.request("session/list", {});
  expect(all.sessions.map((it) => it.sessionId)).toEqual([own, phones, other]);

  await daemon.request("PATCH", `/sessions/${own}`, { title: "Renamed" });
  await expect.poll(() => editor.updates(own, "session_info_update").at(-1)?.title).toBe("Renamed");
});

test("a wrong request is an error, and the editor goes on", async ({ daemon, editor }) => {
  await expect(editor.load("nothing")).rejects.toMatchObject({ code: -32002 });
  expect(await editor.prompt("nothing", "Hello")).toMatchObject({ code: -32002 });
  const relative = editor.agent.request("session/new", { cwd: "shop", mcpServers: [] });
  await expect(relative).rejects.toMatchObject({
    code: -32602,
    message: expect.stringContaining("absolute"),
  });

  const sessionId = await editor.session();
  await expect(editor.agent.request("session/close", { sessionId })).rejects.toMatchObject({ code: -32601 });
  expect(await editor.prompt(sessionId, "Hello")).toBe("end_turn");

  const turn = editor.prompt(sessionId, script("Ask", ask(shell("make"))));
  const request = await editor.permission();
  await daemon.request("DELETE", `/sessions/${sessionId}`);
  await expect.poll(request.withdrawn).toBe(true);
  // The turn's last event may be deleted before it is read.
  expect(JSON.stringify(await turn)).toMatch(/^"cancelled"$|"code":-32002/);
  expect(await editor.prompt(sessionId, "Hello")).toMatchObject({ code: -32002 });
});
