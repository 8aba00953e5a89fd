import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Approval, Event, Pairing, Session } from "../../src/api/types";
import { allCommandLines } from "./processes";
import { which } from "./which";

export const REPOSITORY = resolve(import.meta.dirname, "../../..");
export const BINARY = resolve(process.env.LONGLEASH || join(REPOSITORY, "target/debug/longleash"));
export const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], {
  encoding: "utf8",
}).trim();
const PATIENCE_MS = 30_000;

export async function until<T>(what: string, read: () => Promise<T> | T) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const value = await read();
    if (value) return value;
    await sleep(20);
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export function scriptAgent(id: string, ...flags: string[]) {
  const args = [join(REPOSITORY, "testkit/script_agent.py"), ...flags];
  return `[agents.${id}]\nname = "${id}"\ncommand = ${JSON.stringify(PYTHON)}\nargs = ${JSON.stringify(args)}\n`;
}

/** Makes a stand-in the daemon's `claude` program. */
export function installScriptClaude(daemon: Daemon) {
  const launcher = `#!/bin/sh\nexec '${PYTHON}' '${join(REPOSITORY, "testkit/script_claude.py")}' "$@"\n`;
  writeFileSync(join(daemon.env.PATH, "claude"), launcher, { mode: 0o755 });
}

/** The real binary, with a throwaway home and none of the caller's environment. */
export class Daemon {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "longleash-")));
  readonly home = join(this.root, ".longleash");
  readonly work = join(this.root, "shop");
  url = "";
  log = "";

  private token = "";
  private process?: ChildProcess;
  // There is no SHELL, or the daemon would ask it for its PATH and find this computer's agents there.
  readonly env = {
    PATH: join(this.root, "bin"),
    HOME: this.root,
    LANG: "C.UTF-8",
    LONGLEASH_HOME: this.home,
  };

  /** `launcher` is a command that becomes the binary, as `nsenter` does. */
  constructor(private launcher: string[] = []) {
    mkdirSync(this.home);
    mkdirSync(this.work);
    // PATH holds only git and what the demo runs, so that no agent installed on this computer can be found.
    mkdirSync(this.env.PATH);
    for (const tool of ["date", "git", "tee"]) symlinkSync(which(tool) ?? tool, join(this.env.PATH, tool));
  }

  configure(config: string) {
    writeFileSync(join(this.home, "config.toml"), config);
  }

  /** Starts it. A later start takes the port of the first, as an open app expects. */
  async start(...flags: string[]) {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const child = spawn(...this.command("serve", "--listen", listen, ...flags));
    this.process = child;
    for (const output of [child.stdout, child.stderr]) {
      output.on("data", (data) => {
        this.log += data;
      });
    }
    await once(child, "spawn");
    await this.announced();
  }

  async restart(...flags: string[]) {
    await this.cli("restart", ...flags);
    await this.announced();
  }

  async kill(signal: NodeJS.Signals) {
    const child = this.process;
    if (!child?.pid || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, "exit");
  }

  async close() {
    await this.kill("SIGTERM");
    // Hosts outlive a daemon that was killed, and `shutdown` ends them even when none is running.
    if (this.hasHosts()) await this.cli("shutdown", "--yes");
    await until("the hosts to end", () => !this.hasHosts());
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  async cli(...args: string[]) {
    return (await promisify(execFile)(...this.command(...args))).stdout;
  }

  async pairing(): Promise<Pairing> {
    return JSON.parse(await this.cli("pair", "--json"));
  }

  /** A code that also consents to another computer's app. */
  async pairingFor(app: string): Promise<Pairing> {
    const printed = await this.cli("pair", "--json", "--app", app);
    // The specs know each daemon by its `url`.
    return JSON.parse(printed.replaceAll("localhost", "127.0.0.1"));
  }

  async request(method: string, path: string, body?: object) {
    const response = await fetch(`${this.url}/v1${path}`, {
      method,
      headers: {
        Authorization: `Bearer ${this.token}`,
        "Content-Type": "application/json",
        Connection: "close",
      },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return text && JSON.parse(text);
  }

  get = (path: string) => this.request("GET", path);
  post = (path: string, body?: object) => this.request("POST", path, body);

  /** Starts a session, and gives its id. */
  async session(prompt?: string, agent = "script", cwd = this.work): Promise<string> {
    const { id } = await this.post("/sessions", { agent, cwd });
    if (prompt) await this.prompt(id, prompt);
    return id;
  }

  prompt(session: string, text: string) {
    return this.post(`/sessions/${session}/prompts`, { text });
  }

  reaches(session: string, status: Session["status"]) {
    return until(status, async () => (await this.get(`/sessions/${session}`)).status === status);
  }

  async queue(session: string): Promise<Session["queue"]> {
    return (await this.get(`/sessions/${session}`)).queue;
  }

  async approvals(): Promise<Approval[]> {
    return (await this.get("/approvals")).approvals;
  }

  nextApproval() {
    return until("an approval", async () => (await this.approvals())[0]);
  }

  async allowNext() {
    await this.post(`/approvals/${(await this.nextApproval()).id}`, { decision: "allow" });
  }

  async events(session: string) {
    const all: Event[] = [];
    for (;;) {
      const { events } = await this.get(
        `/sessions/${session}/events?limit=1000&after=${all.at(-1)?.seq ?? 0}`,
      );
      if (!events.length) return all;
      all.push(...events);
    }
  }

  logs(session: string, matches: (event: Event) => boolean) {
    return until(`an event where ${matches}`, async () => (await this.events(session)).find(matches));
  }

  async prompts(session: string) {
    return (await this.events(session)).filter((event) => event.type === "prompt");
  }

  /** Turns to the next daemon that announces itself, whoever started it. */
  async find(isWanted = (_pid: number) => true) {
    const file = join(this.home, "daemon.json");
    const info = await until("daemon.json", () => {
      const found = existsSync(file) && JSON.parse(readFileSync(file, "utf8"));
      return isWanted(found.pid) && found.token !== this.token && found;
    });
    this.url = info.url;
    this.token = info.token;
  }

  private hasHosts() {
    return allCommandLines().includes(` host ${this.home}/`);
  }

  private command(...args: string[]) {
    const [program = BINARY, ...words] = [...this.launcher, BINARY, ...args];
    return [program, words, { env: this.env, cwd: this.root }] as const;
  }

  private announced() {
    return this.find((pid) => {
      if (this.process?.exitCode !== null) throw new Error(`The daemon exited:\n${this.log}`);
      return pid === this.process.pid;
    });
  }
}
