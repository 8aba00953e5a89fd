import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Picked } from "../../src/widget/protocol";
import type { Daemon } from "../support/daemon";
import { script } from "../support/script";

type Edit = { file_path: string; old_string: string; new_string: string };

export type Agent = {
  provider: "ACP" | "SDK";
  /** For `longleash dev --agent`. */
  id: string;
  /** The file in the daemon's HOME where each line is JSON that the agent, or its model, was sent. */
  journal: string;
  /** The prompts that make it look at a file, and edit it. */
  read(path: string): string;
  edit(edit: Edit): string;
};

const look = () => "Look at these";

export const SCRIPTED_ACP: Agent = {
  provider: "ACP",
  id: "journaled",
  journal: "journal.jsonl",
  read: look,
  edit: (edit) => script("Change it", ["replace", edit.file_path, edit.old_string, edit.new_string]),
};

export const SCRIPTED_SDK: Agent = {
  provider: "SDK",
  id: "script",
  journal: "heard.jsonl",
  read: look,
  edit: (input) =>
    JSON.stringify([
      {
        type: "control_request",
        request_id: "1",
        request: { subtype: "can_use_tool", tool_name: "Edit", input },
      },
    ]),
};

export const realClaude = (provider: Agent["provider"]): Agent => ({
  provider,
  id: "claude",
  journal: "model.jsonl",
  read: (path) => `READ ${path}`,
  edit: (edit) => `CALL Edit ${JSON.stringify(edit)}`,
});

/** The picks of each prompt that reached the agent, the oldest first. */
export function picksHeard(agent: Agent, daemon: Daemon): Picked[][] {
  const texts: string[] = [];
  for (const line of readFileSync(join(daemon.root, agent.journal), "utf8").trimEnd().split("\n")) {
    JSON.parse(line, (_, value) => typeof value === "string" && texts.push(value));
  }
  return texts
    .flatMap((text) => [...text.matchAll(/<page-context>(.*?)<\/page-context>/gs)])
    .map(([, json = ""]) => JSON.parse(json).picked);
}
