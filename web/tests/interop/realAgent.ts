import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { Daemon, REPOSITORY } from "../support/daemon";
import { test as base } from "../support/fixtures";
import { processesUnder } from "./processes";

/** An agent's id in the kit. */
export type Installed = "claude-acp" | "claude" | "codex" | "gemini" | "opencode" | "openclaw";

export const PATIENT = "[limits]\nstart_seconds = 120\ncancel_seconds = 30\n";

/** A daemon with no `[agents.ID]` table, on a computer that has one real agent. */
export class RealDaemon extends Daemon {
  private kit?: ChildProcessWithoutNullStreams;
  private before = new Map<string, string>();

  async startWith(installed: Installed) {
    this.kit = spawn("python3", [
      "-B",
      join(REPOSITORY, "testkit/real-agents/agents.py"),
      installed,
      this.root,
    ]);
    this.kit.stderr.pipe(process.stderr);
    const first = await createInterface(this.kit.stdout)[Symbol.asyncIterator]().next();
    if (first.done) throw new Error(`The kit could not set up ${installed}`);
    Object.assign(this.env, JSON.parse(first.value));
    this.configure(PATIENT);
    await this.start();
    this.before = processesUnder(this.root);
  }

  async startAgainWithout(variable: string) {
    await this.kill("SIGTERM");
    delete this.env[variable];
    await this.start();
    this.before = processesUnder(this.root);
  }

  /** The command lines of the agent and all that it started, whoever their parent is by now. */
  processes = () =>
    [...processesUnder(this.root)].filter(([pid]) => !this.before.has(pid)).map(([, command]) => command);

  /** Runs a line as its user would in a terminal, in the session's folder. */
  async shell(line: string) {
    const running = promisify(execFile)("sh", ["-c", line], { env: this.env, cwd: this.work });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  async doctor(preset: string, ...flags: string[]) {
    const report = this.cli("doctor", preset, "--json", ...flags);
    // A failed check is also a non-zero exit.
    return JSON.parse(await report.catch((error) => error.stdout || Promise.reject(error)));
  }

  override async close() {
    await this.kill("SIGTERM");
    if (this.kit?.exitCode === null) {
      this.kit.stdin.end();
      await once(this.kit, "exit");
    }
    await super.close();
  }
}

export const test = base.extend<{ installed: Installed; daemon: RealDaemon }>({
  installed: ["claude-acp", { option: true }],
  daemon: async ({ installed }, use, info) => {
    // OpenClaw takes one minute on an idle computer, and three on a busy one.
    if (installed === "openclaw") info.slow();
    const daemon = new RealDaemon();
    try {
      await daemon.startWith(installed);
      await use(daemon);
      if (info.status !== info.expectedStatus) await info.attach("daemon", { body: daemon.log });
    } finally {
      await daemon.close();
    }
  },
});
