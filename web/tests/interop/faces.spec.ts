import { existsSync } from "node:fs";
import { join } from "node:path";
import { BINARY } from "../support/daemon";
import { Editor, pick } from "../support/editor";
import { expect } from "../support/fixtures";
import { Conversation, GREETING } from "./conversation";
import { PATIENT, test } from "./realAgent";

test.use({ installed: "claude", alsoInstalled: ["codex"] });

const calling = (tool: string, args: object) =>
  `CALL ${tool} ${JSON.stringify({ ...args, wait_seconds: 600 })}`;
/** The mock model says a tool's result back. */
const resultIn = (said: string) => JSON.parse(/\{"session".*\}/.exec(said)?.[0] ?? said);

test("Claude Code hands work to OpenClaw, and to Codex, which waits for approval", async ({
  daemon,
  openClaw,
}) => {
  test.slow();
  const claw = await openClaw();
  const env = Object.entries(claw.env).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
  const command = JSON.stringify(join(claw.home, "bin/openclaw"));
  daemon.configure(
    `${PATIENT}[agents.openclaw]\npreset = "openclaw"\ncommand = ${command}\nenv = { ${env} }\n`,
  );
  await daemon.cli("setup", "claude-code", "--write");

  await test.step("from its own terminal", async () => {
    const prompt = calling("prompt", { agent: "openclaw", text: "The word is damson." });
    const result = resultIn(await daemon.shell(`claude --print '${prompt}' --allowedTools mcp__longleash`));
    expect(result).toMatchObject({ status: "done", text: GREETING });
    expect(claw.modelRequests().join()).toContain("The word is damson.");
    expect(await daemon.get(`/sessions/${result.session}`)).toMatchObject({
      agent: "openclaw",
      cwd: daemon.work,
      startedBy: { face: "mcp", name: "claude-code", parent: null, depth: 1 },
    });
  });

  await test.step("from a session of Longleash's", async () => {
    const [claude, file] = [await Conversation.open(daemon, "claude-sdk"), join(daemon.work, "delegated")];
    await claude.decide(
      await claude.asks(calling("prompt", { agent: "codex", text: `RUN touch ${file}` })),
      "allow",
    );
    const { session, status } = resultIn((await claude.ending()).said);
    expect(status).toBe("needs_approval");
    expect(await daemon.get(`/sessions/${session}`)).toMatchObject({
      agent: "codex",
      status: "waiting",
      startedBy: { face: "mcp", name: "claude-code", parent: claude.id, depth: 1 },
    });

    const waiting = await claude.asks(calling("mcp__longleash__wait", { session }));
    expect(waiting.verdict).toMatchObject({ action: "allow", code: "follows_delegation" });
    expect(await daemon.approvals()).toMatchObject([{ session, toolCall: { kind: "execute" } }]);
    expect(existsSync(file)).toBe(false);
    await daemon.allowNext();
    expect(resultIn((await claude.ending()).said)).toMatchObject({ session, status: "done" });
    expect(existsSync(file)).toBe(true);
  });
});

test("Codex hands work to Claude Code, and is recorded as its parent", async ({ daemon }) => {
  await daemon.cli("setup", "codex", "--write");
  const codex = await Conversation.open(daemon, "codex");
  await codex.decide(await codex.asks(calling("prompt", { agent: "claude-sdk", text: "Hello" })), "allow");
  const result = resultIn((await codex.ending()).said);
  expect(result).toMatchObject({ status: "done", text: GREETING });
  expect((await daemon.get(`/sessions/${result.session}`)).startedBy).toMatchObject({ parent: codex.id });
});

test("an editor's MCP server gives Claude Code a tool", async ({ daemon }) => {
  const editor = new Editor(daemon, "claude-sdk");
  try {
    await editor.initialize();
    // Any server would do, and the bridge is one.
    const env = [{ name: "LONGLEASH_HOME", value: daemon.home }];
    const session = await editor.session([{ name: "editors", command: BINARY, args: ["mcp"], env }]);
    const turn = editor.prompt(session, "CALL mcp__editors__list_agents {}");
    await expect.poll(() => editor.permissions).toHaveLength(1);
    (await editor.permission()).answer(pick("allow"));
    expect(await turn).toBe("end_turn");
    await editor.shows(session, expect.stringMatching(/^agent: result: .*"id":"codex"/));
  } finally {
    await editor.close();
  }
});
