import { existsSync, rmSync } from "node:fs";
import { expect } from "../../support/fixtures";
import { Project } from "../../support/project";
import { read } from "../../support/shipping";
import { Conversation, GREETING, only } from "../conversation";
import { checkAttachments } from "../features";
import { ripen, testOf } from "./desk";
import { opencode } from "./opencode";

const test = testOf(opencode);
const { approval } = opencode;
const confirmation = { shows: /Longleash: allow this\?/, yes: ["Enter"], no: ["Escape"] };
const call = (tool: string, input: object) => `CALL ${tool} ${JSON.stringify(input)}`;

test.describe("only opencode", { tag: "@opencode" }, () => {
  test.describe.configure({ timeout: 600_000 });

  test("takes prompts wherever its interface is, and keeps the user's variables", async ({
    desk,
    daemon,
  }) => {
    const home = new Project(daemon, daemon.root);
    // It must also start on a computer that has never been online.
    rmSync(home.path(".config/opencode/node_modules"), { recursive: true });
    const own = JSON.stringify({
      provider: { mock: { models: { second: { tool_call: true } } } },
      command: { pick: { template: "Pick the $ARGUMENTS." } },
    });
    home.write({ "mine/tui.json": JSON.stringify({ keybinds: { agent_cycle: "ctrl+y" } }) });
    const variables = `OPENCODE_CONFIG_CONTENT='${own}' OPENCODE_TUI_CONFIG=${home.path("mine/tui.json")}`;
    await desk.run(`${variables} OPENCODE_SERVER_PASSWORD=mine opencode -m mock/second --port 4917`);
    await desk.shows(/ctrl\+y agents/);
    await expect.poll(desk.sessions).toHaveLength(1);
    desk.id = (await desk.sessions())[0]?.id ?? "";
    const first = new Conversation(daemon, desk.id);

    await test.step("a prompt at the home screen uses the model and the agent chosen there", async () => {
      await desk.press("C-y");
      await desk.shows(/Plan · second/);
      await first.send("Quince.");
      expect(await desk.ending("Quince.")).toEqual({ stopReason: "end_turn", said: GREETING });
      await desk.shows(/▣ +Plan · second/);
      await desk.press("C-y");
      await desk.shows(/Build · second/);
    });

    await test.step("a slash command is expanded, and the word exit is only a prompt", async () => {
      await first.turn("/pick plums");
      await desk.shows("Pick the plums.");
      expect(await first.turn("exit")).toMatchObject({ stopReason: "end_turn" });
      expect(await first.turn("Ask @jam")).toMatchObject({ stopReason: "end_turn" });
    });

    await test.step("a shell command has the user's own variables, but no password", async () => {
      await desk.type("!");
      await desk.submit("sh ripen.sh plum");
      await expect.poll(async () => JSON.stringify(await desk.events())).toContain("plum is ripe");
      await first.reaches("idle");
      const env = read(new Project(daemon), "plum.out");
      expect(env).toContain(`OPENCODE_CONFIG_CONTENT=${own}\n`);
      expect(env).toContain(`OPENCODE_TUI_CONFIG=${home.path("mine/tui.json")}\n`);
      expect(env).not.toMatch(/OPENCODE_PERMISSION|PASSWORD|npm_config_fetch/);
      expect((await fetch("http://127.0.0.1:4917/permission")).status).toBe(401);
    });

    await test.step("after /new, the phone's prompt goes back to its own conversation", async () => {
      await desk.submit("/new");
      await desk.hides("plum is ripe");
      await first.turn("Medlar.");
      await desk.shows(/plum is ripe.*Medlar\./s);
    });

    await test.step("a new conversation is a new session, and the list of sessions leads back", async () => {
      await desk.submit("/new");
      await desk.hides("Medlar.");
      await desk.submit("Damson.");
      await expect.poll(async () => (await first.get()).terminal ?? null).toBeNull();
      await desk.findSession();
      await desk.ending("Damson.");
      expect(await daemon.prompts(desk.id)).toMatchObject([{ text: "Damson." }]);

      const before = await daemon.prompts(first.id);
      await desk.submit("/sessions");
      await desk.shows("Today");
      await desk.press("Down", "Enter");
      await expect.poll(async () => (await first.get()).terminal).toBeTruthy();
      await first.turn("Sloe.");
      await desk.shows(/Medlar\..*Sloe\./s);
      expect(await daemon.prompts(first.id)).toMatchObject([...before, { text: "Sloe." }]);
    });
  });

  test("shows its tools, and asks on both sides", async ({ desk, daemon, project }) => {
    await desk.begin("Quince.");
    const session = new Conversation(daemon, desk.id);
    const updates = async () => only("update", await desk.events()).map(({ update }) => update);

    await test.step("attachments", () => checkAttachments(session, daemon));

    await test.step("a read doesn't ask, unless a rule of ours does", async () => {
      expect((await session.turn(`READ ${project.path("jam.txt")}`)).said).toContain("damson");
      project.write({ id_rsa: "bletted", ".env": "stewed" });
      await session.asks(`READ ${project.path("id_rsa")}`);
      await desk.answer("no", confirmation);
      expect((await session.ending()).said).toBe("result: The user did not allow this.");

      // OpenCode would ask about this one too.
      const asked = await session.asks(`READ ${project.path(".env")}`);
      await desk.shows(confirmation.shows);
      await session.decide(asked, "allow");
      expect((await session.ending()).said).toContain("stewed");
      await desk.hides(confirmation.shows);
    });

    await test.step("an edit has its diff, and the agent hears of an undo", async () => {
      const path = project.path("jam.txt");
      const asked = await session.asks(`WRITE ${path} quince`);
      const diff = { type: "diff", path, oldText: "damson\n", newText: "quince\n" };
      expect(JSON.stringify(await daemon.approvals())).toContain(JSON.stringify(diff));
      await session.decide(asked, "allow");
      await session.ending();
      await daemon.cli("undo", desk.id, "--yes");
      expect(read(project, "jam.txt")).toBe("damson\n");
      await desk.turn("Go on.");
      expect(daemon.kit.modelRequests().at(-1)).toMatch(/undid|undone/);
    });

    await test.step("its to-do list is the plan", async () => {
      const todos = [{ content: "Pick", status: "in_progress", priority: "high" }];
      await session.turn(call("todowrite", { todos }));
      expect(await updates()).toContainEqual({ sessionUpdate: "plan", entries: todos });
    });

    await test.step("either side answers a question", async () => {
      const options = ["Damson", "Quince"].map((label) => ({ label, description: `${label} jam` }));
      const asking = (multiple: boolean) =>
        call("question", { questions: [{ question: "Which jam?", header: "Jam", options, multiple }] });
      const { approvalId } = await session.asks(asking(true));
      await desk.shows("esc dismiss");
      const content = { pick1: ["Quince"], other1: "Sloe" };
      await daemon.post(`/approvals/${approvalId}`, { decision: "allow", content });
      expect((await session.ending()).said).toContain("Quince, Sloe");

      await session.asks(asking(false));
      await desk.answer("yes", { shows: /esc dismiss/, yes: ["Enter"], no: [] });
      expect((await session.ending()).said).toContain("Damson");
      expect(await daemon.approvals()).toEqual([]);
    });

    await test.step("a subagent's approval reaches the phone", async () => {
      const task = { description: "Ripen", prompt: ripen("pear"), subagent_type: "general" };
      const asked = await session.asks(call("task", task));
      await desk.shows(approval.shows);
      await session.decide(asked, "allow");
      expect((await session.ending()).said).toContain("pear is ripe");
    });

    await test.step("an OpenCode that the agent starts is not followed", async () => {
      await session.decide(await session.asks("RUN opencode run Nested."), "allow");
      expect((await session.ending()).said).toContain(GREETING);
      expect(await daemon.prompts(desk.id)).not.toContainEqual(expect.objectContaining({ text: "Nested." }));
    });

    await test.step("a cancel closes an open dialog", async () => {
      await session.asks(ripen("lime"));
      await desk.shows(approval.shows);
      await session.post("cancel");
      expect(await session.ending()).toMatchObject({ stopReason: "cancelled" });
      await desk.hides(approval.shows);
      expect(existsSync(project.path("lime.out"))).toBe(false);
    });

    await test.step("the model's error fails the turn", async () => {
      await desk.turn("EACH nonsense");
      const notices = only("notice", await desk.events());
      expect(notices.at(-1)?.message).toContain("the mock cannot answer");
    });
  });

  test("asks nothing with --auto, except where a rule of ours says to", async ({ desk, daemon, project }) => {
    await desk.start("--auto");
    await desk.submit(ripen("plum"));
    await desk.findSession();
    expect((await desk.ending(ripen("plum"))).said).toContain("plum is ripe");
    await desk.turn("RUN rm jam.txt");
    expect(read(project, "jam.txt")).toBe("damson\n");

    const session = new Conversation(daemon, desk.id);
    await session.asks(`WRITE ${project.path(".env")} stewed`);
    await desk.answer("no", confirmation);
    await session.ending();
    expect(existsSync(project.path(".env"))).toBe(false);
  });

  test("opens a project folder, and forks a conversation into a new session", async ({ desk, daemon }) => {
    await desk.run(`cd /; opencode ${daemon.work} --prompt Quince.`);
    await desk.findSession();
    await desk.ending("Quince.");
    expect(await desk.sessions()).toMatchObject([{ cwd: daemon.work }]);
    const original = desk.id;
    await desk.quit();

    await desk.start(`${daemon.work} -c --fork`);
    await desk.shows("Quince.");
    await desk.findSession();
    await desk.turn("Medlar.");
    expect(await daemon.prompts(original)).toMatchObject([{ text: "Quince." }]);
  });
});
