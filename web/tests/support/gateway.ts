import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { type Daemon, PYTHON, REPOSITORY, scriptAgent } from "./daemon";
import { hang, type Step, script } from "./script";

export const CALLER = "Desk client";

/** A daemon's gateway, with testkit/script_mcp.py behind it and the official client before it. */
export class Gateway {
  private readonly command: string[];
  private readonly descriptions: string;
  private readonly agentJournal: string;
  private readonly clients: Client[] = [];
  private remote?: ChildProcess;

  constructor(private readonly daemon: Daemon) {
    this.descriptions = join(daemon.root, "tools.json");
    this.agentJournal = join(daemon.root, "agent.journal");
    const journal = join(daemon.root, "server.journal");
    const program = join(REPOSITORY, "testkit/script_mcp.py");
    this.command = [PYTHON, program, journal, "--ttl", "0", "--tools", this.descriptions];
  }

  /** Lists the scripted server, with more of config.toml after it. */
  list(name: string, more = "") {
    const [command, ...args] = this.command;
    const agent = scriptAgent("script", "--caps", "http", "--journal", this.agentJournal);
    const server = `[mcp.${name}]\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\n`;
    this.daemon.configure(`${agent}${server}${more}\n`);
  }

  /** Has the gate see the server's tools, before and after echo gets this description. */
  async changeEcho(name: string, description: string) {
    await this.daemon.post(`/mcp/servers/${name}/check`);
    writeFileSync(this.descriptions, JSON.stringify({ echo: description }));
    await this.daemon.post(`/mcp/servers/${name}/check`);
  }

  /** Starts a remote server that wants a sign-in, and gives its URL. */
  async protectedServer(behaviour = {}): Promise<string> {
    const [journal, plan] = [join(this.daemon.root, "oauth.journal"), join(this.daemon.root, "plan.json")];
    writeFileSync(plan, JSON.stringify(behaviour));
    const child = spawn(PYTHON, [join(REPOSITORY, "testkit/script_oauth.py"), journal, plan], { env: {} });
    this.remote = child;
    const [url] = await once(createInterface(child.stdout), "line");
    return url;
  }

  /** A client outside any session. */
  async caller(server: string, name = CALLER) {
    const { token } = await this.daemon.post("/tokens", { scope: `mcp:${server}`, name });
    return this.connect(`${this.daemon.url}/mcp/${server}`, { Authorization: `Bearer ${token}` });
  }

  /** Starts a turn, and calls with what its agent was handed. */
  async session(...steps: Step[]) {
    const id = await this.daemon.session(script("Tidy up", ...steps, hang));
    await this.daemon.reaches(id, "running");
    const lines = readFileSync(this.agentJournal, "utf8").trim().split("\n");
    const opened = lines.map((line) => JSON.parse(line)).findLast(({ method }) => method === "session/new");
    const [{ url, headers }] = opened.params.mcpServers;
    const pairs = headers.map(({ name, value }: Record<string, string>) => [name, value]);
    return { id, call: await this.connect(url, Object.fromEntries(pairs)) };
  }

  close() {
    this.remote?.kill();
    return Promise.all(this.clients.map((client) => client.close()));
  }

  /** Gives a function that calls a tool, and ends with what the caller would read. */
  private async connect(url: string, headers: Record<string, string>) {
    const client = new Client(
      { name: "test-client", version: "1" },
      { versionNegotiation: { mode: "auto" } },
    );
    this.clients.push(client);
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    await client.listTools();
    return (name: string, args: Record<string, unknown> = {}, signal?: AbortSignal) =>
      client.callTool({ name, arguments: args }, { signal }).then(
        ({ content }) => content.map((block) => ("text" in block ? block.text : "")).join(""),
        (error: Error) => error.message,
      );
  }
}
