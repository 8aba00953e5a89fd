import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import {
  type CallToolResult,
  Client,
  type ListToolsResult,
  type Progress,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { REPOSITORY } from "../../support/daemon";

export const NEW = "2026-07-28";
export const CLIENT_NAME = "test-client";
const PYTHON = join(
  process.env.MCP_CLIENT_VENV || join(homedir(), ".cache/longleash/mcp-client"),
  "bin/python",
);

export type Server =
  | { url: string; token: string }
  | { command: string; args: string[]; env: Record<string, string>; cwd: string };

/** Both clients check each result against the tool's output schema. */
export interface OfficialClient {
  /** The one that was agreed. */
  revision?: string;
  list(): Promise<ListToolsResult>;
  call(
    tool: string,
    args: Record<string, unknown>,
    onProgress: (report: Progress) => void,
  ): Promise<CallToolResult>;
  close(): Promise<unknown>;
}

async function TypeScript(revision: string, server: Server): Promise<OfficialClient> {
  const client = new Client(
    { name: CLIENT_NAME, version: "1" },
    revision === NEW ? { versionNegotiation: { mode: "auto" } } : { supportedProtocolVersions: [revision] },
  );
  await client.connect(
    "url" in server
      ? new StreamableHTTPClientTransport(new URL(server.url), {
          authProvider: { token: async () => server.token },
        })
      : new StdioClientTransport(server),
  );
  return {
    revision: client.getNegotiatedProtocolVersion(),
    list: () => client.listTools(),
    call: (name, args, onprogress) => client.callTool({ name, arguments: args }, { onprogress }),
    close: () => client.close(),
  };
}

async function Python(revision: string, server: Server): Promise<OfficialClient> {
  if (!existsSync(PYTHON)) throw new Error(`${PYTHON} is missing. Run \`make mcp-client\`.`);
  const relay = join(REPOSITORY, "testkit/mcp-client/relay.py");
  const child = spawn(PYTHON, [relay], { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  const [closed, lines] = [once(child, "close"), createInterface(child.stdout)[Symbol.asyncIterator]()];

  async function order(what: object, onProgress?: (report: Progress) => void) {
    child.stdin.write(`${JSON.stringify(what)}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { progress, result, error } = JSON.parse(line.value);
      if (error) throw new Error(error);
      if (!progress) return result;
      onProgress?.(progress);
    }
    throw new Error("The Python client has ended");
  }

  return {
    revision: await order({ name: CLIENT_NAME, revision, server }),
    list: () => order({}),
    call: (tool, args, onProgress) => order({ tool, arguments: args }, onProgress),
    close() {
      child.stdin.end();
      return closed;
    },
  };
}

export const CLIENTS = { TypeScript, Python };
