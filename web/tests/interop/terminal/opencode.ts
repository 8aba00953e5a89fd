import { readFileSync } from "node:fs";
import type { Interface } from "./interface";

const SETTINGS = ".config/opencode/opencode.json";
const approval = { shows: /Permission required/, yes: ["Enter"], no: ["Escape"] };

export const opencode: Interface = {
  program: "opencode",
  installed: "opencode",
  prepare(home) {
    // It adds this key to a file that lacks it.
    const settings = JSON.parse(readFileSync(home.path(SETTINGS), "utf8"));
    home.write({ [SETTINGS]: JSON.stringify({ $schema: "https://opencode.ai/config.json", ...settings }) });
    // Its first run online installs a package here. Without that, each run that is stopped leaves the next a lock to wait for.
    const dependencies = { "@opencode-ai/plugin": "*" };
    home.write({
      ".config/opencode/node_modules/.package-lock.json": "{}",
      ".config/opencode/package.json": JSON.stringify({ dependencies }),
      ".config/opencode/package-lock.json": JSON.stringify({ packages: { "": { dependencies } } }),
    });
  },
  settings: [SETTINGS, ".config/opencode/tui.json"],
  ready: /ctrl\+p commands/,
  approval,
  toolApproval: approval,
  menu: { command: "/models", shows: /Select model/ },
  // Escape twice, in the Kitty protocol. Two plain ones with no pause between them are read as one key.
  interrupt: ["\u001b[27u", "\u001b[27u"],
  quit: "/exit",
  continueLatest: "-c",
  withPrompt: (quoted) => `--prompt ${quoted}`,
};
