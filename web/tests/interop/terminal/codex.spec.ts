import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PYTHON, REPOSITORY } from "../../support/daemon";
import { expect } from "../../support/fixtures";
import { PNG } from "../../support/png";
import { read } from "../../support/shipping";
import { Conversation, GREETING, only } from "../conversation";
import type { RealDaemon } from "../realAgent";
import { codex } from "./codex";
import { ripen, testOf } from "./desk";

const test = testOf(codex);

/** The latest request of the conversation itself. Those for a title have no shell tool. */
const lastRequest = (daemon: RealDaemon) =>
  daemon.kit.modelRequests().findLast((request) => request.includes('"name": "exec_command"')) ?? "";

const patch = (...lines: string[]) =>
  `CALL apply_patch ${JSON.stringify(["*** Begin Patch", ...lines, "*** End Patch"].join("\n"))}`;

test.describe("codex alone", { tag: "@codex" }, () => {
  test.describe.configure({ timeout: 600_000 });

  test("takes the arguments that a remote interface would refuse or drop", async ({ desk, daemon }) => {
    const [home, extra] = [join(daemon.root, ".codex"), join(daemon.root, "extra")];
    mkdirSync(extra);
    writeFileSync(join(home, "jam.config.toml"), 'developer_instructions = "Stir well."\n');

    await test.step("a profile, -c, --add-dir and an image reach the model", async () => {
      writeFileSync(join(extra, "plum.png"), Buffer.from(PNG, "base64"));
      await desk.start(
        `-p jam -c model_reasoning_effort=low -i ${extra}/plum.png --add-dir ../extra Quince.`,
      );
      await desk.findSession();
      await desk.ending("Quince.");
      for (const part of ["Stir well.", '"effort": "low"', `<root>${extra}</root>`, PNG]) {
        expect(lastRequest(daemon)).toContain(part);
      }
    });

    await test.step("a resumed conversation takes a sandbox, and the picker finds it", async () => {
      await desk.quit();
      await desk.run("codex resume -s read-only -a never");
      await desk.shows("Resume a previous session");
      await desk.shows(/› (now|.* ago) .*Quince/);
      await desk.press("Enter");
      await desk.shows(codex.ready);
      await desk.submit("/status");
      await desk.shows(/Permissions: +Read Only \(never\)/i);
      await desk.turn("Medlar.");
    });

    await test.step("/new and /resume move between sessions, and the phone goes on with the one left", async () => {
      const first = desk.id;
      await desk.submit("/new");
      await expect.poll(async () => (await desk.session()).terminal ?? null).toBeNull();
      await desk.hides("Medlar.");
      await desk.shows("? for shortcuts");
      await desk.submit("Damson.");
      await desk.findSession();
      await desk.ending("Damson.");
      expect(desk.id).not.toBe(first);
      expect(await new Conversation(daemon, first).turn("RECALL")).toMatchObject({
        said: expect.stringContaining("Medlar."),
      });

      await desk.submit("/resume");
      await desk.shows(/› (now|.* ago) .*Quince/);
      await desk.press("Enter");
      await desk.shows("recall: ");
      desk.id = first;
      await desk.turn("Sloe.");
      const prompts = (await daemon.prompts(first)).map(({ text }) => text);
      expect(prompts).toEqual(["Quince.", "Medlar.", "RECALL", "Sloe."]);
    });

    await test.step("a fork is a new session with the same past", async () => {
      const earlier = (await desk.sessions()).map(({ id }) => id);
      await desk.quit();
      await desk.start("fork --last");
      await desk.submit("Rowan.");
      await desk.shows(/Rowan\.\s+• Hello/);
      await desk.findSession();
      await desk.ending("Rowan.");
      expect(earlier).not.toContain(desk.id);
      const prompts = only("earlier_prompt", await desk.events()).map(({ text }) => text);
      expect(prompts).toEqual(["Quince.", "Medlar.", "RECALL", "Sloe."]);
    });
  });

  test("asks for trust and for a sign-in as it does without us", async ({ desk, daemon, project }) => {
    const home = join(daemon.root, "another");
    mkdirSync(home);
    await desk.run(`CODEX_HOME=${home} codex`);
    await desk.shows("Sign in with ChatGPT");
    await desk.press("C-c");
    await desk.exitStatus();

    const settings = readFileSync(join(daemon.root, ".codex/config.toml"), "utf8");
    const server = [join(REPOSITORY, "testkit/script_mcp.py"), join(daemon.root, "own.journal")];
    const own = `[mcp_servers.shop]\ncommand = ${JSON.stringify(PYTHON)}\nargs = ${JSON.stringify(server)}\n`;
    writeFileSync(join(home, "config.toml"), settings.replace(/\[projects.*/s, own));
    await desk.run(`CODEX_HOME=${home} codex`);
    await desk.shows("Trust this folder?");
    await desk.press("Enter");
    await desk.shows(codex.ready);
    await desk.submit(`WRITE ${project.path("new.txt")} trusted`);
    await desk.findSession();
    await desk.ending(`WRITE ${project.path("new.txt")} trusted`);
    expect(read(project, "new.txt")).toBe("trusted\n");

    await test.step("our MCP server takes the place of Codex's own of that name", async () => {
      const prompt = 'CALL echo {"jam": "bullace"}';
      await desk.submit(prompt);
      await daemon.allowNext();
      expect((await desk.ending(prompt)).said).toContain("bullace");
      expect(existsSync(join(daemon.root, "own.journal"))).toBe(false);
    });
  });

  test("applies the rules to calls that it doesn't ask about", async ({ desk, daemon, project }) => {
    const rule = '[[policy.rules]]\nkind = "execute"\ncommand = "sh"\naction = "ask"\n';
    const denied = '[[policy.rules]]\nkind = "edit"\npath = "secret/**"\naction = "deny"\n';
    appendFileSync(join(daemon.home, "config.toml"), `\n${rule}\n${denied}`);
    const unasked = (cmd: string) => `CALL exec_command ${JSON.stringify({ cmd })}`;
    await desk.start("--yolo Quince.");
    await desk.findSession();
    await desk.ending("Quince.");

    await test.step("a deny rule stops a command and an edit", async () => {
      await desk.turn(unasked("rm jam.txt"));
      await desk.turn(`WRITE ${project.path("secret/key")} key`);
      expect([read(project, "jam.txt"), existsSync(project.path("secret/key"))]).toEqual(["damson\n", false]);
    });

    await test.step("an ask rule opens a dialog, which either side answers", async () => {
      await desk.submit(unasked("sh ripen.sh plum"));
      await desk.shows(codex.approval.shows);
      await daemon.allowNext();
      await desk.hides(codex.approval.shows);
      await desk.ending(unasked("sh ripen.sh plum"));
      for (const [fruit, choice] of [
        ["pear", "yes"],
        ["lime", "no"],
      ] as const) {
        await desk.submit(unasked(`sh ripen.sh ${fruit}`));
        await desk.answer(choice);
        await desk.ending(unasked(`sh ripen.sh ${fruit}`));
      }
      expect(["plum", "pear", "lime"].filter(desk.hasRipened)).toEqual(["plum", "pear"]);
    });

    await test.step("no command inherits a token, not even one of the user's", async () => {
      await desk.type("!");
      await desk.submit("sh ripen.sh sloe");
      await desk.shows("sloe is ripe");
      expect(read(project, "plum.out") + read(project, "sloe.out")).not.toMatch(/TOKEN|Bearer/);
    });

    await test.step("a call that Codex would ask about too is asked once", async () => {
      await desk.quit();
      await desk.start(`--session ${desk.id} -s workspace-write -a on-request`);
      await desk.submit(ripen("fig"));
      await desk.answer("yes");
      expect((await desk.ending(ripen("fig"))).said).toContain("fig is ripe");
    });
  });

  test("shares edits, files, questions and subagents", async ({ desk, daemon, project, phone }) => {
    await desk.begin("Quince.");
    await phone.open(`/sessions/${desk.id}`);
    const session = new Conversation(daemon, desk.id);

    await test.step("an edit is undone, and the model is told with the next prompt", async () => {
      await session.turn(patch("*** Update File: jam.txt", "@@", "-damson", "+quince"));
      expect(read(project, "jam.txt")).toBe("quince\n");
      await daemon.cli("undo", desk.id, "--yes");
      expect(read(project, "jam.txt")).toBe("damson\n");
      await desk.turn("Medlar.");
      expect(lastRequest(daemon)).toMatch(/<longleash_\w+>[^<]*jam\.txt/);
    });

    await test.step("attachments reach the model", async () => {
      const files = [
        await session.attach("plum.png", Buffer.from(PNG, "base64")),
        await session.attach("a.txt", "a"),
      ];
      expect(await session.turn("Look.", files)).toMatchObject({ said: GREETING });
      expect(lastRequest(daemon)).toContain(PNG);
      expect(lastRequest(daemon)).toMatch(/Attached file: \S+a\.txt/);
    });

    await test.step("a message from either side joins a running turn", async () => {
      await desk.submit("SLOW 300");
      await desk.shows("tick tick");
      await desk.submit("SLOW 301");
      await expect.poll(async () => only("prompt_joined", await desk.events())).toHaveLength(1);
      await phone.send("Sloe.", "Steer");
      expect(await desk.ending("SLOW 300")).toMatchObject({ said: expect.stringContaining(GREETING) });
      expect(only("prompt_joined", await desk.events())).toHaveLength(2);
    });

    await test.step("the phone answers a question, in the mode that the desk has chosen", async () => {
      await desk.submit("/plan");
      await desk.shows("Plan mode");
      const options = ["Damson", "Bullace"].map((label) => ({ label, description: `${label} jam` }));
      const questions = [{ id: "jam", header: "Jam", question: "Which jam?", options }];
      await session.send(`CALL request_user_input ${JSON.stringify({ questions })}`);
      await desk.shows("Damson jam");
      const { id } = await daemon.nextApproval();
      await daemon.post(`/approvals/${id}`, { decision: "allow", content: { pick1: "Bullace" } });
      expect((await session.ending()).said).toContain('["Bullace"]');
    });

    await test.step("a failure of the model fails the turn", async () => {
      expect((await session.turn("LIMIT 2000000000")).notices).toEqual([expect.stringContaining("limit")]);
    });

    await test.step("a subagent's approval outlasts its parent's answer", async () => {
      const prompt = `CALL spawn_agent ${JSON.stringify({ message: ripen("plum") })}`;
      await desk.submit(prompt);
      await desk.shows(codex.approval.shows);
      await expect(phone.messages.last()).toContainText("agent_id");
      await phone.button("Allow").tap();
      await desk.hides(codex.approval.shows);
      await desk.ending(prompt);
      expect(desk.hasRipened("plum")).toBe(true);
    });
  });
});
