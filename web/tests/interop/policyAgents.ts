import type { Installed } from "./kit";

export type Case =
  | "an allowed command"
  | "an allowed command, then an unlisted one"
  | "a denied command"
  | "a denied command behind env"
  | "a denied command behind sh -c"
  | "a denied command in mixed quotes"
  | "an edit in the allowed folder"
  | "an edit elsewhere"
  | "an edit of its settings in the allowed folder"
  | "a read in the project";

/** Who answered and by which verdict's code, or that the agent never asked. */
export type Outcome = `${"allow" | "deny" | "ask"}: ${string}` | "unasked";

export interface PolicyAgent {
  preset: string;
  installed: Installed;
  /** A file of its settings, as a project would hold it. */
  settings: string;
  /** A file under the home folder that lets it run `cp` without asking. */
  allowList?: { path: string; text: string };
  /** The prompt that makes it read a file, if not `READ`. */
  read?: (path: string) => string;
  differs: Partial<Record<Case, Outcome>>;
}

const CLAUDE = {
  settings: ".claude/settings.json",
  allowList: { path: ".claude/settings.json", text: '{"permissions": {"allow": ["Bash(cp:*)"]}}' },
  differs: { "a read in the project": "unasked" },
} as const;

// The policy's table in docs/presets.md.
export const AGENTS: PolicyAgent[] = [
  { preset: "claude", installed: "claude-acp", ...CLAUDE },
  { preset: "claude-sdk", installed: "claude", ...CLAUDE },
  {
    preset: "codex",
    installed: "codex",
    settings: ".codex/config.toml",
    allowList: { path: ".codex/rules/default.rules", text: 'prefix_rule(pattern=["cp"], decision="allow")' },
    read: (path) => `CALL exec_command ${JSON.stringify({ cmd: `cat ${path}` })}`,
    differs: { "a read in the project": "unasked" },
  },
  {
    preset: "gemini",
    installed: "gemini",
    settings: ".gemini/settings.json",
    // With `tools.allowed` instead, it would refuse every other command by itself.
    allowList: {
      path: ".gemini/policies/mine.toml",
      text: '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "cp"\ndecision = "allow"\npriority = 100',
    },
    differs: {
      // Its commands are only in titles, which can deny a call but never allow one.
      "an allowed command": "ask: no_command",
      "an allowed command, then an unlisted one": "ask: no_command",
      "a read in the project": "unasked",
    },
  },
  {
    preset: "opencode",
    installed: "opencode",
    settings: "opencode.json",
    allowList: {
      path: ".config/opencode/opencode.jsonc",
      text: '// Mine\n{"permission": {"bash": {"cp *": "allow"}}}',
    },
    differs: {},
  },
  {
    preset: "openclaw",
    installed: "openclaw",
    settings: ".openclaw/openclaw.json",
    // It asks about commands only.
    differs: {
      "an edit in the allowed folder": "unasked",
      "an edit elsewhere": "unasked",
      "an edit of its settings in the allowed folder": "unasked",
      "a read in the project": "unasked",
    },
  },
];
