import type { Rule, VerdictCode } from "../../../api/types";

/** Strings for rules, verdicts and the audit. `Phrase` fills in each `{name}`. */
export const policy = {
  rule: {
    action: { allow: "Allow", ask: "Ask", deny: "Deny" },
    does: { allow: "Allow", ask: "Ask about", deny: "Deny" },
    calls: {
      read: "reads",
      edit: "edits",
      delete: "deletions",
      move: "moves",
      search: "searches",
      execute: "commands",
      think: "thinking",
      fetch: "web requests",
      switch_mode: "mode switches",
      other: "other tools",
      web_search: "web searches",
      tool: "the MCP tool {tool}",
      any: "actions",
    },
    sentence: (does: string, calls: string, { command, path, host, tool, agent }: Rule) =>
      [
        does,
        !(command || path || host || tool) && "all",
        calls,
        command && "that start with {command}",
        path && "in {path}",
        host && (host === "@registries" ? "to the usual package registries" : "to {host}"),
        agent && "by {agent}",
      ]
        .filter(Boolean)
        .join(" "),
    inProject: "In {project}",
    everywhere: "In every project",
  },
  why: {
    rule: { allow: "Allowed by the rule:", ask: "A rule says to ask:", deny: "Denied by the rule:" },
    default: {
      allow: "Allowed by default",
      ask: "No rule covers this, and the default is to ask.",
      deny: "Denied by default",
    },
    uncovered: "No rule covers {subject}, and the default is to ask.",
    rateLimit: "The limit of {subject} calls a minute is reached.",
    // The app adds the verdict's subject or a full stop after each sentence in `toolRule` and `codes`.
    toolRule: {
      allow: "Allowed by the server's tool rule",
      ask: "The server's tool rule says to ask",
      deny: "Denied by the server's tool rule",
    },
    codes: {
      unparsed: "The command can't be read with certainty",
      substitution: "Part of the command is only known as it runs",
      redirection: "The command redirects to or from a file or a here-document",
      syntax: "The command has syntax that no rule can vouch for",
      no_command: "The agent gave its command only as a title, so no rule can allow it",
      no_paths: "The agent didn't name every file that this touches",
      bad_url: "The address is not plain http(s)",
      outside: "This may reach outside the session's folder",
      wide_folder: "The session's folder is your home or above, so all file access asks",
      secret: "This touches a file that may hold secrets",
      git: "This touches git's own files, which hold history and hooks",
      agent_settings: "This touches an agent's settings, which can stop it from asking",
      agent_rule: "The agent or its own settings want you to answer this yourself",
      longleash: "This touches Longleash's own files or program",
      plan_mode: "Denied, because plan mode only reads",
      dont_ask: "Denied, because it needed approval and the mode is “Don't ask”",
      no_allow_once: "The agent offers no way to allow this just once",
      choice: "The agent offers several ways to go on",
      question: "The agent has a question for you",
      destructive: "The server says that this tool may destroy something",
      risky_name: "The tool is named for deleting, paying or deploying",
      tool_changed: "This tool has changed since you accepted it",
      fenced: "Allowed, because it runs inside the fence",
      not_writable: "Denied, because the fence doesn't let this be written",
      hidden_command: "The line may hide a command that a rule restricts",
      at_gate: "Left to the MCP gateway, which decides this call",
      runs_outside: "This tool runs outside the fence, and no rule allows it",
      starts_on_worktree:
        "This server starts outside the fence, and could run what the agent writes in the worktree",
      follows_delegation: "Allowed, as it only lists agents or follows delegated work",
      unavailable: "The call was not made",
    } satisfies Record<
      Exclude<VerdictCode, "default" | "rule" | "tool_default" | "tool_rule" | "rate_limit">,
      string
    >,
  },
  connection: {
    verb: "Connect to a host",
    job: "A setup, check or command",
    holdsForTurn:
      "This leaves the fence, and can carry whatever the agent can read. Your answer holds until this turn ends.",
    holdsForJob:
      "This leaves the fence, and can carry the worktree's files. Your answer holds until the command ends.",
  },
  rules: {
    title: "Rules",
    lead: "Rules answer for you. Where several match, deny beats ask, and ask beats allow.",
    saved: "Saved rules",
    ofSessions: "For one session",
    none: "No saved rules",
    noneDetail: "Tap “Always…” on an approval, or add one here.",
    defaults: "When no rule matches",
    defaultsDetail:
      "Change these under [policy] in config.toml. Secrets, and files outside a session's folder, are never allowed for you.",
    add: "Add a rule",
    remove: "Remove rule",
    confirmRemove: "Remove this rule?",
    loosens: "Without it, agents may do more without asking.",
    form: {
      action: "What the rule does",
      kind: "When an agent wants to",
      command: "Command starts with",
      path: "Path, within the session's folder",
      host: "Host",
      tool: "Server and tool",
      webSearch: "Search the web",
      example: (text: string) => `e.g. ${text}`,
      any: "Any",
      save: "Save rule",
    },
  },
  audit: {
    title: "Audit",
  },
};
