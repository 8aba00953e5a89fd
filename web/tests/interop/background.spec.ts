import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { Conversation, only } from "./conversation";
import { CLAUDE_PRESETS } from "./kit";
import { PATIENT, type RealDaemon, test } from "./realAgent";

const SLEEP = expect.stringMatching(/^(\S*\/)?sleep 600$/);
const WAIT_FOR_GO = "until [ -e go ]; do sleep 0.1; done";
const SLOW_START = { timeout: 150_000 };

/** The prompt that makes the agent start a subagent in the background. */
function delegating(preset: string, prompt: string) {
  if (preset === "codex") return `CALL spawn_agent ${JSON.stringify({ message: prompt })}`;
  const input = {
    description: "Look around",
    prompt,
    subagent_type: "general-purpose",
    run_in_background: true,
  };
  return `CALL Agent ${JSON.stringify(input)}`;
}

const inBackground = (command: string) => `CALL Bash ${JSON.stringify({ command, run_in_background: true })}`;

async function open(daemon: RealDaemon, preset: string) {
  daemon.configure(`${PATIENT}[policy]\nother = "allow"\n`);
  return Conversation.open(daemon, preset);
}

async function onlyTask(session: Conversation, kind: string) {
  await expect
    .poll(async () => (await session.get()).tasks, SLOW_START)
    .toMatchObject([{ kind, stoppable: true }]);
  return (await session.get()).tasks[0];
}

async function settles(session: Conversation) {
  await expect.poll(() => session.get()).toMatchObject({ status: "idle", tasks: [] });
}

const stop = (session: Conversation, task: { id: string }) =>
  session.post(`tasks/${encodeURIComponent(task.id)}/stop`);

for (const [preset, installed] of [...CLAUDE_PRESETS, ["codex", "codex"]] as const) {
  test.describe(preset, () => {
    test.use({ installed });

    test("is running while its subagent works, and the subagent's file is among the changes", async ({
      daemon,
      project,
    }) => {
      project.init({ "jam.txt": "damson\n" });
      const session = await open(daemon, preset);
      await session.post("prompts", { text: delegating(preset, `RUN ${WAIT_FOR_GO}; touch found.txt`) });
      await onlyTask(session, "subagent");
      await session.reaches("waiting");
      // Claude's adapter keeps the prompt open for its subagents.
      const origins = preset === "claude" ? [undefined] : [undefined, "agent"];
      const started = async () =>
        only("turn_started", await daemon.events(session.id)).map((it) => it.origin);
      await expect.poll(started).toEqual(origins);
      const { approvals } = await daemon.get("/approvals");
      await session.decide({ approvalId: approvals[0].id }, "allow");
      await session.reaches("running");

      await daemon.shell("touch go");
      await settles(session);
      expect(existsSync(join(daemon.work, "found.txt"))).toBe(true);
      expect(await started()).toEqual(origins);
      expect((await session.get("/changes")).files).toContainEqual(
        expect.objectContaining({ path: "found.txt" }),
      );
    });

    test("has its subagent stopped alone, and by a cancel", async ({ daemon }) => {
      const session = await open(daemon, preset);
      await session.post("prompts", { text: delegating(preset, "SLOW 600") });
      await stop(session, await onlyTask(session, "subagent"));
      await settles(session);

      await session.post("prompts", { text: delegating(preset, "SLOW 600") });
      await onlyTask(session, "subagent");
      await session.reaches("running");
      await session.post("cancel");
      await settles(session);
      const events = await daemon.events(session.id);
      expect(only("turn_ended", events).at(-1)).toMatchObject({ stopReason: "cancelled" });
      expect(only("notice", events)).toEqual([]);
    });
  });
}

for (const [preset, installed] of CLAUDE_PRESETS) {
  test.describe(preset, () => {
    test.use({ installed });

    test("is idle beside a server, which can be stopped", async ({ daemon }) => {
      const session = await open(daemon, preset);
      await session.decide(await session.asks(inBackground("touch began; sleep 600")), "allow");
      await session.ending();
      const task = await onlyTask(session, "command");
      expect(task.title).toContain("sleep 600");
      expect(await session.get()).toMatchObject({ status: "idle" });
      expect(only("turn_started", await daemon.events(session.id))).toHaveLength(1);
      await stop(session, task);
      await expect.poll(daemon.processes).not.toContainEqual(SLEEP);
      await settles(session);
    });

    test("takes a turn of its own when a background command ends", async ({ daemon }) => {
      const session = await open(daemon, preset);
      await session.decide(await session.asks(inBackground(`touch began; ${WAIT_FOR_GO}`)), "allow");
      await session.ending();
      await daemon.shell("touch go");
      const ends = async () => only("turn_ended", await daemon.events(session.id));
      await expect.poll(ends).toMatchObject([{ stopReason: "end_turn" }, { stopReason: "end_turn" }]);
      expect(await session.latestTurn()).toMatchObject({ origin: "agent" });
      await settles(session);
    });
  });
}

for (const [preset, prompt] of [
  // A cancel spares Codex's command, unless that has only just begun.
  ["codex", "RUN touch began; sleep 2; sleep 600"],
  ["gemini", 'CALL run_shell_command {"command": "touch began; sleep 600", "is_background": true}'],
  ["opencode", "RUN touch began; sleep 600 >/dev/null 2>&1 &"],
] as const) {
  test.describe(preset, () => {
    test.use({ installed: preset });

    test("has a command that it left running listed, which can be stopped", async ({ daemon }) => {
      const session = await open(daemon, preset);
      await session.decide(await session.asks(prompt), "allow");
      await expect.poll(daemon.processes).toContainEqual(SLEEP);
      if (preset === "codex") await session.post("cancel");
      await session.ending();
      const task = await onlyTask(session, "command");
      expect(task.title).toBe("sleep 600");
      await stop(session, task);
      await settles(session);
      expect(daemon.processes()).not.toContainEqual(SLEEP);
    });
  });
}
