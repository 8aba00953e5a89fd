import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import {
  type CallToolRequestOptions,
  Client,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type Notification,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { BINARY, Daemon, PYTHON, REPOSITORY, until } from "../../support/daemon";

export const NOTE = "script://note";
export const ANSWERS = {
  elicitation: { action: "accept", content: { colour: "plum" } },
  sampling: { model: "mock", role: "assistant", content: { type: "text", text: "Plum" } },
  roots: { roots: [{ uri: "file:///shop", name: "shop" }] as { uri: string; name: string }[] },
} as const;
const REVISIONS = { old: "2025-11-25", new: "2026-07-28" };
const ALL_QUESTIONS = { elicitation: { form: {} }, sampling: {}, roots: {} };

/** One side of the gateway. A client on stdio goes through `longleash mcp connect`. */
export interface Side {
  era: keyof typeof REVISIONS;
  transport: "stdio" | "HTTP";
}

/** The official client, which answers every question and keeps every notice. */
export class Caller {
  readonly client: Client;
  readonly notices: Notification[] = [];
  private meta = {};

  constructor(
    private readonly era: Side["era"],
    capabilities: ClientCapabilities,
  ) {
    this.client = new Client(
      { name: "test-client", version: "1" },
      era === "new"
        ? { capabilities, versionNegotiation: { mode: { pin: REVISIONS.new } } }
        : { capabilities, supportedProtocolVersions: [REVISIONS.old] },
    );
    const { client } = this;
    if (capabilities.elicitation) client.setRequestHandler("elicitation/create", () => ANSWERS.elicitation);
    if (capabilities.sampling) client.setRequestHandler("sampling/createMessage", () => ANSWERS.sampling);
    if (capabilities.roots) client.setRequestHandler("roots/list", () => ANSWERS.roots);
    client.fallbackNotificationHandler = async (notice) => void this.notices.push(notice);
  }

  /** Gives the result's text, or throws it. */
  async call(name: string, args: Record<string, unknown> = {}, options?: CallToolRequestOptions) {
    const result = await this.client.callTool({ name, arguments: args, _meta: this.meta }, options);
    const text = result.content.map((block) => (block.type === "text" ? block.text : "")).join("");
    if (result.isError) throw new Error(text);
    return text;
  }

  async watch(uri: string) {
    if (this.era === "old") await this.client.subscribeResource({ uri });
    else await this.client.listen({ toolsListChanged: true, resourceSubscriptions: [uri] });
  }

  async logFrom(level: LoggingLevel) {
    if (this.era === "old") await this.client.setLoggingLevel(level);
    else this.meta = { [LOG_LEVEL_META_KEY]: level };
  }

  /** The parameters of each such notice. */
  heard(kind: string) {
    return this.notices.flatMap(({ method, params }) => (method === `notifications/${kind}` ? [params] : []));
  }
}

/** A daemon with one scripted server, named `script`. */
export class Route {
  readonly daemon = new Daemon();
  private readonly file = join(this.daemon.root, "journal");
  private readonly callers: Caller[] = [];
  private server?: ChildProcess;

  constructor(
    private readonly client: Side,
    private readonly upstream: Side,
  ) {}

  async open(settings = "") {
    this.daemon.configure(`[mcp.script]\n${await this.reach()}\n${settings}\n`);
    await this.daemon.start();
  }

  /** Each caller has a token of its own. */
  async connect(capabilities: ClientCapabilities = ALL_QUESTIONS) {
    const { daemon } = this;
    const { token } = await daemon.post("/tokens", { scope: "mcp:script", name: "test-client" });
    const caller = new Caller(this.client.era, capabilities);
    this.callers.push(caller);
    await caller.client.connect(
      this.client.transport === "HTTP"
        ? new StreamableHTTPClientTransport(new URL(`${daemon.url}/mcp/script`), {
            authProvider: { token: async () => token },
          })
        : new StdioClientTransport({
            command: BINARY,
            args: ["mcp", "connect", "script"],
            env: { ...daemon.env, LONGLEASH_TOKEN: token },
          }),
    );
    return caller;
  }

  journal() {
    const lines = existsSync(this.file) ? readFileSync(this.file, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line));
  }

  /** The calls of this tool that have reached the server. */
  calls(tool: string) {
    return this.journal().filter(({ method, params }) => method === "tools/call" && params.name === tool);
  }

  cancelled(call: { id: unknown }) {
    return until("a cancellation", () => this.journal().some(({ cancelled }) => cancelled === call.id));
  }

  async close() {
    await Promise.all(this.callers.map(({ client }) => client.close()));
    await this.daemon.kill("SIGTERM");
    this.server?.kill();
    await this.daemon.close();
  }

  private async reach() {
    const args = [join(REPOSITORY, "testkit/script_mcp.py"), this.file, "--ttl", "600000"];
    if (this.upstream.era === "new") args.push("--new");
    if (this.upstream.transport === "stdio") {
      return `command = ${JSON.stringify(PYTHON)}\nargs = ${JSON.stringify(args)}`;
    }
    const server = spawn(PYTHON, [...args, "--http"], { env: {}, stdio: ["pipe", "pipe", "inherit"] });
    this.server = server;
    const [url] = await once(createInterface(server.stdout), "line");
    return `url = "${url}"`;
  }
}
