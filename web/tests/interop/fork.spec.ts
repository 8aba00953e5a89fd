import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { Conversation } from "./conversation";
import { type RealDaemon, test } from "./realAgent";

const AGENTS = [
  { preset: "claude", installed: "claude-acp", memory: "exact" },
  { preset: "claude-sdk", installed: "claude", memory: "exact" },
  { preset: "codex", installed: "codex", memory: "exact" },
  { preset: "opencode", installed: "opencode", memory: "briefing" },
  { preset: "gemini", installed: "gemini", memory: "briefing" },
] as const;

/** All that the model was sent in the requests that hold `word`. */
const sentWith = (daemon: RealDaemon, word: string) =>
  daemon.kit
    .modelRequests()
    .filter((request) => request.includes(word))
    .join("\n");

for (const { preset, installed, memory } of AGENTS) {
  test.describe(preset, () => {
    test.use({ installed });

    function expectConversation(daemon: RealDaemon, newest: string, kept: string[], leftOut: string[]) {
      const sent = sentWith(daemon, newest);
      expect([...kept, ...leftOut].filter((word) => sent.includes(word))).toEqual(kept);
      expect(sent.includes("<transcript>") || sent.includes("\\u003ctranscript")).toBe(memory === "briefing");
    }

    test(`is forked and rewound (${memory}), and hears nothing of the later turns`, async ({
      daemon,
      project,
    }) => {
      project.init({ "a.txt": "old\n" });
      const parent = await Conversation.open(daemon, preset);
      await parent.turn("The word is marmalade.");
      const first = await parent.latestTurn();
      await parent.turn("The word is gooseberry.");
      const second = await parent.latestTurn();

      const made = await parent.post("fork", { turn: first.promptId });
      expect(made.forkedFrom.memory).toBe(memory);
      const fork = new Conversation(daemon, made.id);
      // Claude Code hasn't saved its copy when it is stopped before the first prompt.
      await fork.reaches("idle");
      await fork.post("stop");
      await fork.reaches("asleep");
      expect(await fork.turn("The word is tamarind.")).toMatchObject({ stopReason: "end_turn", notices: [] });
      expectConversation(daemon, "tamarind", ["marmalade", "working folder is now"], ["gooseberry"]);

      // A new process finds the copy, works in the worktree, and still asks.
      await fork.post("stop");
      await fork.reaches("asleep");
      await fork.decide(await fork.asks("RUN touch quince"), "allow");
      await fork.ending();
      expect([made.cwd, project.folder].map((cwd) => existsSync(join(cwd, "quince")))).toEqual([true, false]);
      expectConversation(daemon, "quince", ["marmalade", "tamarind"], ["gooseberry"]);

      // The fork is itself forked, after a turn with a tool call.
      const third = await fork.latestTurn();
      await fork.turn("The word is rhubarb.");
      await fork.post("stop");
      const again = new Conversation(daemon, (await fork.post("fork", { turn: third.promptId })).id);
      await again.turn("The word is papaya.");
      expectConversation(daemon, "papaya", ["marmalade", "tamarind", "quince"], ["gooseberry", "rhubarb"]);
      await again.post("stop");

      const rewound = await parent.post("rewind", { turn: second.promptId, text: "The word is persimmon." });
      expect(rewound.memory).toBe(memory);
      await expect
        .poll(() => daemon.events(parent.id), { timeout: 150_000 })
        .toContainEqual(expect.objectContaining({ promptId: rewound.id, stopReason: "end_turn" }));
      expectConversation(daemon, "persimmon", ["marmalade"], ["gooseberry", "tamarind"]);
    });
  });
}
