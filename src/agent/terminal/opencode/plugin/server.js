// The plugin in OpenCode's server. It passes on the events, and holds each prompt and tool call until Longleash has seen it.

import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { connect } from "./link.js";

const EVENTS =
  /^(message\.(updated|part\.(updated|delta))|session\.(created|deleted|status|error)|todo\.|permission\.|question\.)/;
const MAX_OLD_TEXT_BYTES = 1 << 20;

// The preset has OpenCode ask about everything. Here each question takes the keyboard for a moment even if the policy
// answers it, so the tools that only read don't ask, and are screened instead. `*_*` is every MCP tool. No key is a plain
// tool's name, which a rule of the user's would replace.
const ASKING = { "bash*": "ask", "edit*": "ask", "web*": "ask", "*_*": "ask" };
const ASKING_TOOLS = /^(bash|edit|write|web)|_/;

/** What a file holds before it is overwritten, for the diff: null if it is new, and undefined if it is too large. */
async function oldText(path) {
  const found = await stat(path).catch(() => null);
  if (!found) return null;
  return found.isFile() && found.size <= MAX_OLD_TEXT_BYTES
    ? readFile(path, "utf8").catch(() => undefined)
    : undefined;
}

// OpenCode starts its plugins again for each folder, and when its settings change.
let connecting;

async function server({ directory }) {
  const link = await (connecting ??= connect("server"));
  if (!link) return {};
  const { variables, servers, approvesByItself } = link.setup;
  // An MCP server that npx downloads may need longer. The other variables are restored only for shell commands, because
  // OpenCode reads them again with its settings.
  if ("npm_config_fetch_timeout" in variables) delete process.env.npm_config_fetch_timeout;
  let mayAllow = true;
  /** The slash command that each session is about to expand into a prompt. */
  const commands = new Map();

  return {
    async config(config) {
      config.mcp = { ...config.mcp, ...servers };
      const { "**": everything, ...rules } = config.permission ?? {};
      if (everything !== "ask") return;
      config.permission = { ...ASKING, ...rules };
      mayAllow = JSON.stringify([
        rules,
        Object.values(config.agent ?? {}).map((it) => it?.permission),
      ]).includes('"allow"');
    },
    async event({ event }) {
      mayAllow ||= event.properties?.reply === "always";
      if (EVENTS.test(event.type)) link.notify(event.type, { ...event.properties, directory });
    },
    async "shell.env"(_, { env }) {
      for (const [name, value] of Object.entries(variables)) env[name] = value ?? undefined;
    },
    async "command.execute.before"({ sessionID, command, arguments: rest }) {
      commands.set(sessionID, `/${command} ${rest}`.trim());
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      const command = commands.get(sessionID);
      commands.delete(sessionID);
      const { note } = (await link.request("prompt", { sessionID, command, parts })) ?? {};
      if (!note) return;
      // Parts are sorted by their ids, so this one goes first.
      const id = `prt_${"0".repeat(12)}${message.id.slice(-14)}`;
      parts.unshift({ id, sessionID, messageID: message.id, type: "text", text: note, synthetic: true });
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args: input }) {
      const old = tool === "write" ? await oldText(resolve(directory, String(input.filePath))) : undefined;
      const willAsk = !mayAllow && !approvesByItself && ASKING_TOOLS.test(tool);
      const { denial } =
        (await link.request("screen", { sessionID, callID, directory, tool, input, old, willAsk })) ?? {};
      if (denial) throw new Error(denial);
    },
  };
}

export default { id: "longleash", server };
