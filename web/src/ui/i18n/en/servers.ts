/** Strings for the gateway. The screen of MCP servers has its own. */
export const servers = {
  gate: {
    verb: "Use an MCP tool",
    start: "Start an MCP server",
    server: "Server",
    tool: "Tool",
    caller: "Caller",
    noArguments: "No arguments",
    allowAccepts: "Allowing this call also accepts the tool as it is now.",
    noSession: "Outside any session",
  },
  servers: { title: "MCP servers" },
};
