import { setProject, worktreeSession } from "../../support/jobs";
import { Project } from "../../support/project";
import { type Step, say, script, update, waitFor } from "../../support/script";
import { expect, test } from "../fixtures";

test("a steer from the phone shows where it joined, and the editor's prompt gets one answer", async ({
  daemon,
  openEditor,
}) => {
  const editor = await openEditor("steerable");
  const [session, gate] = [await editor.session(), daemon.gate()];
  const turn = editor.prompt(session, script("Work", say("Before"), waitFor(gate.path), say("After")));
  await editor.shows(session, "agent: Before");
  await daemon.post(`/sessions/${session}/prompts`, { text: "Also the docs", steer: true });
  await editor.shows(session, "agent: Before", "user: Also the docs");
  gate.open();
  expect(await turn).toBe("end_turn");
  await editor.shows(session, "agent: Before", "user: Also the docs", "agent: After");
  expect(editor.heard.filter((it) => it === "session/prompt")).toHaveLength(1);

  const later = await openEditor("steerable");
  await later.load(session);
  await later.shows(session, "user: Work", "agent: Before", "user: Also the docs", "agent: After");
});

test("a turn that the agent began is announced, and answers no prompt", async ({ daemon, openEditor }) => {
  const editor = await openEditor("script", { session: { notices: {} } });
  const [session, gate] = [await editor.session(), daemon.gate()];
  const background: Step = [
    "after",
    update("tool_call", { toolCallId: "bg", title: "Subagent", status: "in_progress" }),
    waitFor(gate.path),
    say("2"),
    update("tool_call_update", { toolCallId: "bg", status: "completed" }),
  ];
  expect(await editor.prompt(session, script("Work", say("1"), background))).toBe("end_turn");
  await expect
    .poll(() => editor.updates(session, "notice"))
    .toMatchObject([{ severity: "info", title: "The agent went on by itself." }]);

  const next = editor.prompt(session, script("More", say("3")));
  await expect.poll(async () => (await daemon.get(`/sessions/${session}`)).queue).toHaveLength(1);
  gate.open();
  expect(await next).toBe("end_turn");
  expect(await daemon.stopReasons(session)).toHaveLength(3);
  await editor.shows(session, "agent: 123");
});

test("an editor is told that prompts wait for a setup, and that it failed", async ({ daemon, editor }) => {
  new Project(daemon).init({ "a.txt": "one\n" });
  await setProject(daemon, { setup: "exit 3" });
  const session = await worktreeSession(daemon);
  const { cwd } = await daemon.get(`/sessions/${session}`);
  await editor.agent.request("session/load", { sessionId: session, cwd, mcpServers: [] });
  await expect
    .poll(() => editor.updates(session, "tool_call"))
    .toMatchObject([
      { title: "Longleash: Prompts wait while the worktree is set up." },
      { title: expect.stringContaining("The setup failed with exit code 3") },
    ]);
  expect(JSON.stringify(await editor.prompt(session, "Work"))).toContain("setup failed");
});
