import type { AgentSession, Event } from "../../src/api/types";
import { expect } from "../support/fixtures";
import { Project } from "../support/project";
import { Conversation, GREETING, only, said } from "./conversation";
import type { Installed } from "./kit";
import { type RealDaemon, test } from "./realAgent";
import { claude } from "./terminal/claude";
import { codex } from "./terminal/codex";
import type { Interface } from "./terminal/interface";
import { opencode } from "./terminal/opencode";
import { Tmux } from "./terminal/tmux";

/** Adopts a conversation that began with "marmalade", adds "quince" to it, and releases it. */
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
  return { session, command };
}

const listed = async (daemon: RealDaemon, preset: string): Promise<AgentSession[]> =>
  (await daemon.get(`/agents/${preset}/sessions`)).sessions;

async function prompts(session: Conversation) {
  const events: Event[] = (await session.get("/transcript")).events;
  return events.flatMap((it) =>
    it.type === "earlier_prompt" || it.type === "turn_started" ? [it.text] : [],
  );
}

const gemini = { program: "gemini --skip-trust", ready: /Type your message/, prepare() {} };

type Case = {
  preset: string;
  installed: Installed;
  plain: Pick<Interface, "program" | "ready" | "prepare">;
  /** The command line that makes one turn with no interface, in a new conversation or in the one with this id. */
  headless(id?: string): string;
  /** What can be told of a conversation that the interface began. */
  openness: AgentSession["openness"];
  /** How the fork's conversation is opened. */
  opened: "fork" | "new";
};

const ofClaude = {
  plain: claude,
  headless: (id?: string) => `claude ${id ? `--resume ${id}` : ""} --print`,
  openness: "open",
  opened: "fork",
} as const;

const CASES: Case[] = [
  { preset: "claude", installed: "claude-acp", ...ofClaude },
  { preset: "claude-sdk", installed: "claude", ...ofClaude },
  {
    preset: "codex",
    installed: "codex",
    // Its background server would keep the conversation for a while after the interface has ended.
    plain: { ...codex, program: "codex --no-daemon" },
    headless: (id) => `codex exec --skip-git-repo-check ${id ? `resume ${id}` : "--json"}`,
    openness: "open",
    opened: "fork",
  },
  {
    preset: "opencode",
    installed: "opencode",
    plain: opencode,
    headless: (id) => `opencode run ${id ? `--session ${id}` : ""}`,
    openness: "may_be_open",
    opened: "fork",
  },
  {
    preset: "gemini",
    installed: "gemini",
    plain: gemini,
    headless: (id) => `gemini --skip-trust ${id ? `--resume ${id}` : ""} --prompt`,
    openness: "may_be_open",
    opened: "new",
  },
];

for (const { preset, installed, plain, headless, openness, opened } of CASES) {
  test.describe(preset, () => {
    test.use({ installed });

    test("lends a conversation, and brings in the turns made after each release", async ({ daemon }) => {
      const [started = ""] = (await daemon.shell(`${headless()} marmalade`)).split("\n");
      // Codex leaves those of `codex exec` out of its list.
      const id = preset === "codex" ? JSON.parse(started).thread_id : (await listed(daemon, preset))[0]?.id;
      const { session } = await borrow(daemon, preset, id);
      expect(await daemon.shell(`${headless(id)} RECALL`)).toMatch(/recall: .*marmalade.*quince/);

      expect(await daemon.cli("adopt", preset, id, "--yes")).toContain("Brought in 1 turn.");
      await session.turn("continue");
      await session.post("release");
      await daemon.shell(`${headless(id)} continue`);
      await session.turn("continue");
      expect(await prompts(session)).toEqual([
        ...["marmalade", "RECALL", "RUN touch quince", "RECALL"],
        ...["continue", "continue", "continue"],
      ]);
    });

    test("forks a conversation that its interface has open, and adopts it after that", async ({ daemon }) => {
      plain.prepare(new Project(daemon, daemon.root), daemon.work);
      const desk = new Tmux(daemon.root, daemon.work, daemon.env);
      await desk.open();
      try {
        await desk.run(plain.program);
        await desk.shows(plain.ready);
        await desk.paste("marmalade");
        await desk.shows("marmalade");
        await expect(async () => {
          await desk.press("Enter");
          expect(await desk.screen()).toContain(GREETING);
        }).toPass();
        await expect.poll(() => listed(daemon, preset)).toMatchObject([{ openness }]);
        const id = (await listed(daemon, preset))[0]?.id ?? "";
        await expect(Conversation.open(daemon, preset, id)).rejects.toThrow("answered 409");

        const fork = new Conversation(
          daemon,
          JSON.parse(await daemon.cli("adopt", preset, id, "--fork", "--json")).id,
        );
        expect(only("run_started", await daemon.events(fork.id))).toMatchObject([{ opened }]);
        await fork.turn("quince");
        expect(daemon.kit.modelRequests().findLast((it) => it.includes("quince"))).toContain("marmalade");

        // Our own agent runs in the same folder, and is not taken for the interface.
        await desk.close();
        const original = async () => (await listed(daemon, preset)).find((it) => it.id === id);
        await expect.poll(original).toMatchObject({ openness: "closed", session: null });

        await fork.post("release");
        await fork.turn("damson");
        expect(await prompts(fork)).toEqual(["marmalade", "quince", "damson"]);

        const adopted = await Conversation.open(daemon, preset, id);
        await adopted.reaches("idle");
        expect(await prompts(adopted)).toEqual(["marmalade"]);
      } finally {
        await desk.close().catch(() => {});
      }
    });
  });
}

test.describe("openclaw", () => {
  test.use({ installed: "openclaw" });

  test("lends a conversation from its terminal, with no command for the way back", async ({ daemon }) => {
    await daemon.shell("openclaw agent --agent main --message marmalade");
    // Other tests leave their sessions in the same gateway.
    const own = { id: "agent:main:main", session: null };
    expect(await listed(daemon, "openclaw")).toContainEqual(expect.objectContaining(own));
    expect((await borrow(daemon, "openclaw", own.id)).command).toBeNull();
  });
});
