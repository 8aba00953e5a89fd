import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AgentOption, SessionOption } from "../../src/api/types";
import { expect } from "../support/fixtures";
import { Conversation } from "./conversation";
import { test } from "./realAgent";

for (const [preset, installed] of [
  ["claude", "claude-acp"],
  ["codex", "codex"],
] as const) {
  test.describe(preset, () => {
    test.use({ installed });

    test("starts with a chosen model, and keeps it and its memory in a new worktree", async ({
      daemon,
      project,
    }) => {
      project.init({ "a.txt": "old\n" });
      const isModel = ({ category }: AgentOption) => category === "model";
      const offered: AgentOption[] = (await daemon.get(`/agents/${preset}/options`)).options;
      const model = offered.find(isModel)?.choices.at(-1)?.value;
      expect(model).toBeTruthy();
      const made = await daemon.post("/sessions", { agent: preset, cwd: daemon.work, options: { model } });
      const session = new Conversation(daemon, made.id);
      const currentModel = async () =>
        ((await session.get()).options as SessionOption[]).find(isModel)?.value;
      await session.turn("The word is marmalade.");
      expect(await currentModel()).toBe(model);

      const moved = await session.post("worktree", {});
      await session.decide(await session.asks("RUN touch quince"), "allow");
      await session.ending();
      expect([moved.cwd, project.folder].map((cwd) => existsSync(join(cwd, "quince")))).toEqual([
        true,
        false,
      ]);
      expect(await currentModel()).toBe(model);
      const sent = daemon.kit.modelRequests().filter((request) => request.includes("quince"));
      expect(sent.join("\n")).toMatch(/marmalade.*working folder is now/s);
    });
  });
}
