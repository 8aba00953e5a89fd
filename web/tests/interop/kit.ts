import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { REPOSITORY } from "../support/daemon";

/** An agent's id in the kit. */
export type Installed = "claude-acp" | "claude" | "codex" | "gemini" | "opencode" | "openclaw";

/** Each preset for Claude, and what must be installed for it. */
export const CLAUDE_PRESETS = [
  ["claude", "claude-acp"],
  ["claude-sdk", "claude"],
] as const;

export type Kit = Awaited<ReturnType<typeof startKit>>;

/** Installs real agents in `home`, signed in to a mock model. */
export async function startKit(installed: Installed[], home: string) {
  const child = spawn("python3", [
    "-B",
    join(REPOSITORY, "testkit/real-agents/agents.py"),
    ...installed,
    home,
  ]);
  child.stderr.pipe(process.stderr);
  const first = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  if (first.done) throw new Error(`The kit could not set up ${installed}`);
  return {
    home,
    env: JSON.parse(first.value) as { HOME: string; PATH: string },
    /** Every request that the model has had, as JSON. */
    modelRequests: () => readFileSync(join(home, "model.jsonl"), "utf8").trimEnd().split("\n"),
    async close() {
      if (child.exitCode !== null) return;
      child.stdin.end();
      await once(child, "exit");
    },
  };
}
