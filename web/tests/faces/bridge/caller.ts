import type { Progress } from "@modelcontextprotocol/client";
import { BINARY, type Daemon } from "../../support/daemon";
import { test as base, expect } from "../fixtures";
import { CLIENT_NAME, CLIENTS, NEW, type OfficialClient, type Server } from "./clients";

export const TRANSPORTS = ["stdio", "HTTP"] as const;
export const REVISIONS = ["2024-11-05", "2025-11-25", NEW];
const FIRST_WITH_STRUCTURE = "2025-06-18";

/** An official client, connected to the bridge. */
export class Caller {
  /** Of the latest call. */
  progress: Progress[] = [];

  constructor(readonly client: OfficialClient) {}

  /** Gives what the calling model would read. */
  async call(tool: string, args: Record<string, unknown> = {}) {
    const { text, isError, structuredContent } = await this.result(tool, args);
    expect(isError, text).toBeFalsy();
    const value = JSON.parse(text);
    if (`${this.client.revision}` >= FIRST_WITH_STRUCTURE) expect(structuredContent).toEqual(value);
    return value;
  }

  /** Gives the text of a tool error. */
  async fails(tool: string, args: Record<string, unknown>) {
    const { text, isError } = await this.result(tool, args);
    expect(isError, text).toBe(true);
    return text;
  }

  private async result(tool: string, args: Record<string, unknown>) {
    const progress: Progress[] = [];
    this.progress = progress;
    const result = await this.client.call(tool, args, (report) => progress.push(report));
    return {
      ...result,
      text: result.content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    };
  }
}

async function serverOn(transport: (typeof TRANSPORTS)[number], daemon: Daemon): Promise<Server> {
  if (transport === "stdio") return { command: BINARY, args: ["mcp"], env: daemon.env, cwd: daemon.work };
  const token = await daemon.cli("token", "create", "--scope", "mcp", "--name", CLIENT_NAME);
  return { url: `${daemon.url}/mcp`, token: token.trim() };
}

type Connect = (
  language: keyof typeof CLIENTS,
  transport: (typeof TRANSPORTS)[number],
  revision: string,
) => Promise<Caller>;

/** Within a test, all who connect by one transport are one caller to the bridge. */
export const test = base.extend<{ connect: Connect }>({
  connect: async ({ daemon }, use) => {
    const servers: Record<string, Promise<Server>> = {};
    const clients: OfficialClient[] = [];
    await use(async (language, transport, revision) => {
      servers[transport] ??= serverOn(transport, daemon);
      const client = await CLIENTS[language](revision, await servers[transport]);
      clients.push(client);
      expect(client.revision).toBe(revision);
      return new Caller(client);
    });
    await Promise.all(clients.map((client) => client.close()));
  },
});
