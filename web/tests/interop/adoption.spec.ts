import { expect } from "../support/fixtures";
import { Conversation, GREETING, only, said } from "./conversation";
import { type RealDaemon, test } from "./realAgent";

/** Adopts a conversation that began with "marmalade", adds "quince" to it, and gives `release`'s command. */
async function borrow(daemon: RealDaemon, preset: string, own: string) {
  const session = await Conversation.open(daemon, preset, own);
  await session.reaches("idle");
  const { events } = await daemon.get(`/sessions/${session.id}/transcript`);
  expect(only("earlier_prompt", events)).toMatchObject([{ text: "marmalade" }]);
  expect(said(events)).toBe(GREETING);

  expect((await session.turn("RECALL")).said).toMatch(/^recall: .*marmalade/);
  await session.decide(await session.asks("RUN touch quince"), "allow");
  await session.ending();

  const { command } = await session.post("release");
  await expect.poll(daemon.processes).toEqual([]);
  return command;
}

async function listed(daemon: RealDaemon, preset: string): Promise<string> {
  const { sessions } = await daemon.get(`/agents/${preset}/sessions`);
  expect(sessions).toMatchObject([{ session: null }]);
  return sessions[0].id;
}

const BOTH = /recall: .*marmalade.*quince/;

test.describe("claude", () => {
  test.use({ installed: "claude-acp" });

  test("lends a conversation from its terminal, and takes it back", async ({ daemon }) => {
    await daemon.shell("claude --print marmalade");
    const command = await borrow(daemon, "claude", await listed(daemon, "claude"));
    expect(await daemon.shell(`${command} --print RECALL`)).toMatch(BOTH);
  });
});

test.describe("opencode", () => {
  test.use({ installed: "opencode" });

  test("lends a conversation from its terminal, and takes it back", async ({ daemon }) => {
    await daemon.shell("opencode run marmalade");
    const command = await borrow(daemon, "opencode", await listed(daemon, "opencode"));
    expect(await daemon.shell(`${command.replace("--session", "run --session")} RECALL`)).toMatch(BOTH);
  });
});

test.describe("codex", () => {
  test.use({ installed: "codex" });

  test("lends a conversation that it doesn't list, and takes it back", async ({ daemon }) => {
    const exec = "codex exec --skip-git-repo-check";
    const [started = ""] = (await daemon.shell(`${exec} --json marmalade`)).split("\n");
    const ours = await Conversation.open(daemon, "codex");
    await ours.turn("Hello.");
    await ours.post("release");
    // It leaves those of `codex exec` out.
    expect((await daemon.get("/agents/codex/sessions")).sessions).toMatchObject([{ session: ours.id }]);

    const command = await borrow(daemon, "codex", JSON.parse(started).thread_id);
    expect(await daemon.shell(`${command.replace("codex resume", `${exec} resume`)} RECALL`)).toMatch(BOTH);
  });
});

test.describe("openclaw", () => {
  test.use({ installed: "openclaw" });

  test("lends a conversation from its terminal, with no command for the way back", async ({ daemon }) => {
    await daemon.shell("openclaw agent --agent main --message marmalade");
    // Other tests leave their sessions in the same gateway.
    const own = { id: "agent:main:main", session: null };
    expect((await daemon.get("/agents/openclaw/sessions")).sessions).toContainEqual(
      expect.objectContaining(own),
    );
    expect(await borrow(daemon, "openclaw", own.id)).toBeNull();
  });
});

for (const [preset, installed, headless] of [
  ["claude-sdk", "claude", "--print"],
  ["gemini", "gemini", "--skip-trust --prompt"],
] as const) {
  test.describe(preset, () => {
    test.use({ installed });

    test("lists no conversations, but takes one of ours", async ({ daemon }) => {
      await expect(daemon.get(`/agents/${preset}/sessions`)).rejects.toThrow("answered 422");
      const session = await Conversation.open(daemon, preset);
      await session.turn("marmalade");
      const { command } = await session.post("release");
      expect(await daemon.shell(`${command} ${headless} RECALL`)).toMatch(/recall: .*marmalade/);
    });
  });
}
