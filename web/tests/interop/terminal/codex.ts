import { appendFileSync } from "node:fs";
import type { Interface } from "./interface";

export const codex: Interface = {
  program: "codex",
  installed: "codex",
  prepare(home, work) {
    const trust = `[projects.${JSON.stringify(work)}]\ntrust_level = "trusted"\n`;
    appendFileSync(home.path(".codex/config.toml"), trust);
  },
  settings: [".codex/config.toml", ".codex/hooks.json", ".codex/rules/default.rules"],
  ready: /gpt-5\.5.* · /,
  approval: { shows: /Would you like to run the following command\?/, yes: ["y"], no: ["Escape"] },
  toolApproval: { shows: /Allow .*echo/, yes: ["Enter"], no: ["Escape"] },
  menu: { command: "/model", shows: /Select Model/ },
  interrupt: ["C-c"],
  quit: "/quit",
  continueLatest: "resume --last",
  withPrompt: (quoted) => quoted,
};
