import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "../support/fixtures";
import { Project } from "../support/project";
import { Conversation, GREETING, only } from "./conversation";
import { CLAUDE_PRESETS } from "./kit";
import { PATIENT, type RealDaemon, test } from "./realAgent";

function writeSettings(daemon: RealDaemon, settings: object) {
  new Project(daemon, daemon.root).write({ ".claude/settings.json": JSON.stringify(settings) });
}

const hook = (command: string) => [{ hooks: [{ type: "command", command }] }];

/** A hook that runs `action` if its input holds `word`. */
const onWord = (word: string, action: string) => hook(`case "$(cat)" in *${word}*) ${action};; esac`);

async function stop(session: Conversation, daemon: RealDaemon) {
  await session.post("stop");
  await expect.poll(daemon.processes).toEqual([]);
}

/** Stands before the model, and answers the first request for a message as an overloaded one would. */
async function overloadedOnce(model: string) {
  let refused = false;
  const server = createServer((incoming, outgoing) => {
    const { method, url = "", headers } = incoming;
    if (!refused && url.startsWith("/v1/messages?")) {
      refused = true;
      outgoing.writeHead(529).end('{"type": "error", "error": {"type": "overloaded_error"}}');
      return;
    }
    const onward = request(model + url, { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 500, answer.headers)),
    );
    incoming.pipe(onward);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

for (const [preset, installed] of CLAUDE_PRESETS) {
  test.describe(preset, () => {
    test.use({ installed });

    test("is asked about what its own settings say to ask about", async ({ daemon, project }) => {
      project.init({
        "notes/jam.txt": "damson\n",
        ".claude/settings.json": JSON.stringify({ permissions: { ask: ["Read(./notes/**)"] } }),
      });
      const asking = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask" } };
      writeSettings(daemon, {
        permissions: { ask: ["Bash(touch asked*)", "Edit(*.md)"] },
        hooks: { PreToolUse: onWord("hooked", `echo '${JSON.stringify(asking)}'`) },
      });
      daemon.configure(`${PATIENT}[policy]\nexecute = "allow"\nedit = "allow"\n`);
      const session = await Conversation.open(daemon, preset);

      for (const prompt of [
        "RUN touch asked",
        "RUN mkdir pantry && touch asked",
        "RUN mkdir pantry && touch hooked",
        `WRITE ${project.path("recipe.md")} Boil`,
        `READ ${project.path("notes/jam.txt")}`,
      ]) {
        const approval = await session.asks(prompt);
        expect(approval.verdict, prompt).toMatchObject({ action: "ask", code: "agent_rule", offer: [] });
        await session.decide(approval, "deny");
        await session.ending();
      }
      expect(["asked", "pantry", "recipe.md"].map(project.path).filter(existsSync)).toEqual([]);

      await session.turn("RUN touch free");
      expect(existsSync(project.path("free"))).toBe(true);
    });

    test("asks before it enters plan mode or makes a worktree", async ({ daemon, project }) => {
      project.init({ "jam.txt": "damson\n" });
      const session = await Conversation.open(daemon, preset);
      for (const tool of ["EnterPlanMode", "EnterWorktree"]) {
        const approval = await session.asks(`CALL ${tool} {}`);
        expect(approval.verdict).toMatchObject({ action: "ask", code: "default" });
        await session.decide(approval, "deny");
        await session.ending();
      }
      expect(existsSync(project.path(".claude/worktrees"))).toBe(false);
    });

    test("has the command of a Monitor judged as any other", async ({ daemon, project }) => {
      project.init({ "jam.txt": "damson\n" });
      daemon.configure(`${PATIENT}[[policy.rules]]\ncommand = "touch"\naction = "allow"\n`);
      const session = await Conversation.open(daemon, preset);
      await session.turn(
        'CALL Monitor {"command": "touch seen", "description": "Watch", "timeout_ms": 9000}',
      );
      expect(await session.audit()).toMatchObject([{ kind: "execute", outcome: "allow", by: "policy" }]);
      await expect.poll(() => existsSync(project.path("seen"))).toBe(true);
    });

    test("wakes in the conversation that /clear began, and releases that one", async ({ daemon }) => {
      const session = await Conversation.open(daemon, preset);
      await session.turn("apple");
      expect(await session.turn("/clear")).toMatchObject({
        said: "The conversation was cleared.",
        notices: [],
      });
      await session.turn("pear");
      await stop(session, daemon);

      const woken = await session.turn("RECALL");
      expect(woken).toMatchObject({ opened: "resume", notices: [] });
      const { command } = await session.post("release");
      for (const recalled of [woken.said, await daemon.shell(`${command} --print RECALL`)]) {
        expect(recalled).toContain("pear");
        expect(recalled).not.toContain("apple");
      }

      // Nothing is said between this one and the stop.
      await session.turn("/clear");
      await stop(session, daemon);
      expect((await session.turn("RECALL")).said).toMatch(/^recall: (?!.*pear)/);
    });

    test("shows its tasks as a plan", async ({ daemon }) => {
      // Claude Code offers these tools by itself only to some models.
      writeSettings(daemon, { env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" } });
      const session = await Conversation.open(daemon, preset);
      await session.turn('CALL TaskCreate {"subject": "Pick", "description": "Pick the damsons"}');
      await session.turn('CALL TaskCreate {"subject": "Boil", "description": "Boil them"}');
      // The adapter forgets the tasks when it resumes.
      if (preset === "claude-sdk") await stop(session, daemon);
      await session.turn('CALL TaskUpdate {"taskId": "1", "status": "completed"}');

      const updates = only("update", await daemon.events(session.id)).map(({ update }) => update);
      expect(updates.findLast((update) => update.sessionUpdate === "plan")?.entries).toMatchObject([
        { content: "Pick", status: "completed" },
        { content: "Boil", status: "pending" },
      ]);
    });

    test("tells of a retry, a hook that fails, and a prompt that a hook blocks", async ({ daemon }) => {
      writeSettings(daemon, {
        env: { ANTHROPIC_BASE_URL: await overloadedOnce(daemon.kit.env.ANTHROPIC_BASE_URL ?? "") },
        hooks: {
          SessionStart: hook("echo No jars >&2; exit 1"),
          UserPromptSubmit: onWord("marmite", "echo Not in this kitchen >&2; exit 2"),
        },
      });
      const session = await Conversation.open(daemon, preset);
      const first = await session.turn("Hello.");
      expect(first.said).toBe(GREETING);
      expect(first.notices).toContainEqual(expect.stringMatching(/^agent_notice: .*HTTP 529.* Retry 1 of /));
      expect(first.notices).toContainEqual(expect.stringMatching(/^agent_notice: The hook .*No jars/));

      const blocked = await session.turn("marmite");
      expect(blocked).toMatchObject({ said: expect.stringContaining("Not in this kitchen"), notices: [] });
    });
  });
}
