import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { BINARY, Daemon } from "../support/daemon";
import { test as base } from "../support/fixtures";
import { type Installed, type Kit, startKit } from "./kit";
import { listenersOf, parentOf, processesUnder } from "./processes";

export const PATIENT = "[limits]\nstart_seconds = 120\ncancel_seconds = 30\n";

/** A daemon with no `[agents.ID]` table, on a computer that has real agents. */
export class RealDaemon extends Daemon {
  kit!: Kit;

  private before = new Map<string, string>();

  async startWith(kit: Kit) {
    this.kit = kit;
    Object.assign(this.env, kit.env, { PATH: `${kit.env.PATH}:${this.env.PATH}` });
    this.configure(PATIENT);
    await this.start();
    this.before = processesUnder(kit.home);
  }

  async startAgainWithout(variable: string) {
    await this.kill("SIGTERM");
    delete this.env[variable];
    await this.start();
    this.before = processesUnder(this.kit.home);
  }

  /** The command lines of the agent and all that it started, whoever their parent is by now. */
  processes = () => this.agentProcesses().map(([, command]) => command);

  /** Where the agent, and all that it started, accept connections. */
  listeners = () => listenersOf(this.agentProcesses().map(([pid]) => pid));

  /** The process that the one session's host started. */
  agentPid() {
    const all = this.agentProcesses();
    const [host] = all.find(([, command]) => command.startsWith(`${BINARY} host `)) ?? [];
    const [agent] = all.find(([pid]) => parentOf(pid) === host) ?? [];
    if (!host || !agent) throw new Error(`No host with an agent among ${JSON.stringify(all)}`);
    return agent;
  }

  private agentProcesses() {
    return [...processesUnder(this.kit.home)].filter(([pid]) => !this.before.has(pid));
  }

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
}

export const test = base.extend<
  { installed: Installed; alsoInstalled: Installed[]; launcher: string[]; daemon: RealDaemon },
  { openClaw: () => Promise<Kit> }
>({
  installed: ["claude-acp", { option: true }],
  alsoInstalled: [[], { option: true }],
  launcher: [[], { option: true }],

  // Its gateway takes longer to start and warm up than its tests take to run, so they share one.
  openClaw: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const home = mkdtempSync(join(tmpdir(), "openclaw-"));
      let kit: Kit | undefined;
      await use(async () => (kit ??= await startKit(["openclaw"], home)));
      await kit?.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 3 });
    },
    { scope: "worker" },
  ],

  daemon: async ({ installed, alsoInstalled, launcher, openClaw }, use, info) => {
    // OpenClaw takes one minute on an idle computer, and three on a busy one.
    if (installed === "openclaw") info.slow();
    const daemon = new RealDaemon(launcher);
    let own: Kit | undefined;
    try {
      if (installed !== "openclaw") own = await startKit([installed, ...alsoInstalled], daemon.root);
      await daemon.startWith(own ?? (await openClaw()));
      await use(daemon);
      if (info.status !== info.expectedStatus) await info.attach("daemon", { body: daemon.log });
    } finally {
      await daemon.kill("SIGTERM");
      await own?.close();
      await daemon.close();
    }
  },
});
