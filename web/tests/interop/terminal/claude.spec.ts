import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../../support/fixtures";
import { Project } from "../../support/project";
import { Conversation, GREETING, only, said } from "../conversation";
import { claude } from "./claude";
import { type Desk, ripen, testOf } from "./desk";

const test = testOf(claude);
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const call = (tool: string, input: object) => `CALL ${tool} ${JSON.stringify(input)}`;
const notices = async (desk: Desk) => only("notice", await desk.events()).map(({ message }) => message);
const isIdle = (desk: Desk) => expect.poll(desk.session).toMatchObject({ status: "idle", queue: [] });

/** Waits until the terminal is in another session than before, which may have had no prompt yet. */
async function follow(desk: Desk) {
  const open = async () => (await desk.sessions()).find(({ id, terminal }) => terminal && id !== desk.id);
  await expect.poll(open).toBeDefined();
  desk.id = (await open())?.id ?? "";
}

test.describe("claude", { tag: "@claude" }, () => {
  test.describe.configure({ timeout: 600_000 });

  test("takes any text from the phone as a prompt, also in Vim mode", async ({ desk, daemon, project }) => {
    await desk.start(`--settings '{"editorMode": "vim"}' -- 'Quince.'`);
    await desk.findSession();
    await desk.ending("Quince.");
    await desk.shows("-- INSERT --");
    const session = new Conversation(daemon, desk.id);

    await test.step("no text is taken for a key, a shell command or pasted material", async () => {
      const lines = `모과를\n!씻어\n\n줘 ${"plum ".repeat(200)}\nnow`;
      for (const text of ["!touch shell.out", "exit", "a backslash \\", "see @jam", lines]) {
        expect(await session.turn(text)).toMatchObject({ stopReason: "end_turn", said: GREETING });
      }
      expect(existsSync(project.path("shell.out"))).toBe(false);
      const { said } = await session.turn("RECALL");
      for (const text of ["!touch shell.out", "backslash \\\\", 'see @jam"', 'plum \\nnow"']) {
        expect(said).toContain(text);
      }
      expect(said).not.toContain("pasted_content");
    });

    await test.step("an image is attached, and another file is named", async () => {
      const image = await session.attach("jar.png", new Uint8Array(Buffer.from(PIXEL, "base64")));
      await session.turn("Look.", [image, await session.attach("recipe.txt", "Boil.")]);
      await desk.shows(/⎿\s+\[Image #1\]/);
      await desk.shows("recipe.txt");
    });

    await test.step("a slash command ends its turn, and leaves no dialog in the way", async () => {
      expect((await session.turn("/model")).notices).toEqual([expect.stringContaining("opens a dialog")]);
      await session.turn("/compact");
      await expect.poll(() => notices(desk)).toContain("The conversation was compacted.");
    });

    await test.step("a cancel keeps a draft, and clears a prompt that it has put back", async () => {
      await session.send("SLOW 300");
      await session.reaches("running");
      await desk.paste("half a thought");
      await desk.shows("half a thought");
      await session.post("cancel");
      expect(await session.ending()).toMatchObject({ stopReason: "cancelled" });
      await desk.shows(/❯\shalf a thought/);
      await desk.press("C-c");

      await session.send("LIMIT 4102444800");
      await desk.shows("retrying");
      await session.post("cancel");
      expect(await session.ending()).toMatchObject({ stopReason: "cancelled" });
      expect(await session.turn("Medlar.")).toMatchObject({ said: GREETING });
    });

    await test.step("an error of the model's fails the turn", async () => {
      expect((await session.turn("LIMIT never")).notices).toEqual([
        expect.stringContaining("API Error: 400"),
      ]);
    });

    await test.step("/clear moves to a new session, and /resume comes back", async () => {
      const conversation = only("run_started", await desk.events())[0]?.agentSession;
      await session.send("/clear");
      await follow(desk);
      expect(await new Conversation(daemon, desk.id).turn("RECALL")).toMatchObject({ said: "recall: []" });
      await desk.submit(`/resume ${conversation}`);
      await follow(desk);
      expect(desk.id).toBe(session.id);
      expect(await session.turn("Sloe.")).toMatchObject({ said: GREETING });
      const texts = (await daemon.prompts(session.id)).map(({ text }) => text);
      expect(texts).toEqual([...new Set(texts)]);
      expect(texts.slice(-2)).toEqual(["/clear", "Sloe."]);
      expect(only("earlier_prompt", await desk.events())).toEqual([]);
    });
  });

  test("shares questions, plans and subagents, and heeds the user's own rules", async ({
    desk,
    daemon,
    project,
  }) => {
    const command = 'case "$(cat)" in *Nightshade*) exit 2;; esac';
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] };
    const own = {
      hooks,
      permissions: { ask: ["Bash(uname *)"] },
      env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
    };
    new Project(daemon, daemon.root).write({ "own.json": JSON.stringify(own) });
    await daemon.cli("policy", "add", "allow", "--command", "touch");
    await desk.start(`--settings ~/own.json --mcp-config '{"mcpServers": {}}'`);
    await desk.submit("Quince.");
    await desk.findSession();
    await desk.ending("Quince.");
    const session = new Conversation(daemon, desk.id);
    const updates = async () => only("update", await desk.events()).map(({ update }) => update);

    await test.step("our rules allow a call, but not one that Claude's own rules ask about", async () => {
      expect(await session.asks("RUN touch a.out")).toMatchObject({ verdict: { action: "allow" } });
      await session.ending();
      const approval = await session.asks("RUN touch b.out && uname -s");
      expect(approval).toMatchObject({ verdict: { action: "ask" } });
      await session.decide(approval, "allow");
      expect((await session.ending()).said).toContain("Linux");
    });

    await test.step("our ask rule holds for a command that Claude would run unasked", async () => {
      await daemon.cli("policy", "add", "ask", "--command", "cat");
      const approval = await session.asks("RUN cat jam.txt");
      expect(approval).toMatchObject({ verdict: { action: "ask", code: "rule" } });
      await session.decide(approval, "deny");
      expect((await session.ending()).said).not.toContain("damson");
    });

    await test.step("a prompt that the user's own hook blocks fails, and isn't left in the way", async () => {
      expect((await session.turn("Nightshade.")).notices).toEqual([expect.stringContaining("has blocked")]);
    });

    await test.step("a failure, a file's text and the tasks are shown", async () => {
      const task = call("TaskCreate", { subject: "Pick", description: "Pick them" });
      await session.turn(
        `EACH ${JSON.stringify(["RUN ls absent", `READ ${project.path("jam.txt")}`, task])}`,
      );
      const shown = (await updates()).map((update) => JSON.stringify(update));
      for (const each of [/"failed".*No such file/, /"completed".*damson/, /"plan".*Pick/]) {
        expect(shown).toContainEqual(expect.stringMatching(each));
      }
    });

    await test.step("the model is told of an undo with the next prompt", async () => {
      await session.turn(`WRITE ${project.path("docs/undone.txt")} undone`);
      await session.post("undo", { turn: (await session.latestTurn()).promptId });
      await desk.turn("Bullace.");
      expect(readFileSync(join(daemon.root, "model.jsonl"), "utf8")).toMatch(/user undid.*undone\.txt/);
    });

    await test.step("either side answers a question", async () => {
      const options = ["Damson", "Sloe"].map((label) => ({ label, description: label }));
      const ask = call("AskUserQuestion", {
        questions: [{ question: "Which jam?", header: "Jam", multiSelect: false, options }],
      });
      const { approvalId } = await session.asks(ask);
      await daemon.post(`/approvals/${approvalId}`, { decision: "allow", content: { pick1: "Sloe" } });
      expect((await session.ending()).said).toContain('"Sloe"');

      await session.asks(ask);
      await desk.answer("yes", { ...claude.approval, shows: /enter to select/ });
      expect((await session.ending()).said).toContain('"Damson"');
      expect(await daemon.approvals()).toEqual([]);
    });

    await test.step("a message typed in mid-turn is answered in that turn", async () => {
      const release = desk.hold("fig");
      await session.decide(await session.asks(ripen("fig")), "allow");
      await desk.hides(claude.approval.shows);
      await desk.submit("Medlar.");
      await desk.shows("Queued");
      await session.post("prompts", { text: "Rowan.", steer: true });
      await expect.poll(async () => only("prompt_joined", await desk.events())).toHaveLength(2);
      release();
      expect(await session.ending()).toMatchObject({ stopReason: "end_turn", said: GREETING });
    });

    await test.step("a background subagent asks on both sides, and Claude then takes a turn of its own", async () => {
      const prompt = call("Agent", { description: "Ripen", prompt: ripen("plum"), run_in_background: true });
      await session.send(prompt);
      const { id } = await daemon.nextApproval();
      await desk.shows(claude.approval.shows);
      await session.decide({ approvalId: id }, "allow");
      await expect.poll(() => desk.hasRipened("plum")).toBe(true);
      await expect.poll(async () => said(await desk.events()).match(/result: Async agent/g)).toHaveLength(2);
      await isIdle(desk);
      expect((await daemon.prompts(desk.id)).at(-1)).toMatchObject({ text: prompt });
    });

    await test.step("the phone reads a plan and approves it, and Claude goes on asking", async () => {
      await desk.submit("/plan");
      await desk.shows("plan mode on");
      // With no plan written, the tool says where it belongs.
      const file =
        (await session.turn(call("ExitPlanMode", { plan: "Soon." }))).said.match(/\/\S+\.md/)?.[0] ?? "";
      await session.turn(`WRITE ${file} Boil the plums.`);
      const approval = await session.asks(call("ExitPlanMode", {}));
      expect(JSON.stringify(approval.toolCall)).toContain("Boil the plums.");
      await session.decide(approval, "allow");
      await session.ending();
      await desk.shows("manual mode on");
    });
  });

  test("doesn't open a session whose conversation a plain Claude has open", async ({ desk }) => {
    await desk.begin("Quince.");
    await desk.quit();
    await desk.run("command claude -c");
    await desk.shows(GREETING);
    await desk.submit("RECALL");
    await desk.shows("recall: ");
    await desk.press("C-z");
    await desk.exitStatus();

    await desk.run(`claude --session ${desk.id}`);
    expect(await desk.exitStatus()).toBe(1);
    await desk.shows(/Two programs/);

    await desk.run("fg");
    await desk.shows(claude.ready);
    await desk.quit();
    await desk.start(`--session ${desk.id}`);
    await expect.poll(async () => said(await desk.events())).toContain("recall: ");
  });

  test("says so when its hooks are off, and types nothing", async ({ desk, daemon }) => {
    await desk.start(`--settings '{"disableAllHooks": true}'`);
    await follow(desk);
    await daemon.prompt(desk.id, "Quince.");
    await expect.poll(() => notices(desk)).toEqual([expect.stringContaining("none of Longleash's hooks")]);
    expect(await desk.session()).toMatchObject({
      terminal: { obstacle: "starting" },
      queue: [{ text: "Quince." }],
    });
    expect(await desk.screen()).not.toContain("Quince.");
  });
});
