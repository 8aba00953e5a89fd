import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Event, Session } from "../../../src/api/types";
import { BINARY, PYTHON, REPOSITORY } from "../../support/daemon";
import { expect } from "../../support/fixtures";
import { Project } from "../../support/project";
import { initForShipping } from "../../support/shipping";
import { only, said } from "../conversation";
import { parentOf, processesUnder } from "../processes";
import { test as base, PATIENT, type RealDaemon } from "../realAgent";
import type { Interface } from "./interface";
import { Tmux } from "./tmux";

const POLL = { intervals: [100] };

const PROJECT = {
  ".gitignore": "*.out\n*.hold\n",
  "jam.txt": "damson\n",
  // It leaves its environment as proof that it ran, and says something that the command line doesn't contain.
  "ripen.sh": 'env > "$1.out"\nwhile [ -e "$1.hold" ]; do sleep 0.1; done\necho "$1 is ripe"\n',
};

const config = (daemon: RealDaemon) => `${PATIENT}
[[policy.rules]]
kind = "execute"
command = "rm"
action = "deny"

[[policy.rules]]
kind = "edit"
path = "docs/**"
action = "allow"

[mcp.shop]
command = ${JSON.stringify(PYTHON)}
args = ${JSON.stringify([join(REPOSITORY, "testkit/script_mcp.py"), join(daemon.root, "mcp.journal")])}
tools = { echo = "ask" }
`;

/** The prompt for a command that needs an approval, and then prints "FRUIT is ripe". */
export const ripen = (fruit: string) => `RUN sh ripen.sh ${fruit}`;

/** Someone at the computer, whose shell has the agent's name as an alias for our command. */
export class Desk extends Tmux {
  /** The session that the terminal had when `begin` was called. */
  id = "";

  constructor(
    private daemon: RealDaemon,
    readonly agent: Interface,
  ) {
    super(daemon.root, daemon.work, daemon.env);
  }

  openWindow() {
    return this.open(`alias ${this.agent.program}='longleash ${this.agent.program}'`);
  }

  async start(args = "") {
    await this.run(`${this.agent.program} ${args}`);
    await this.shows(this.agent.ready);
  }

  /** Starts the interface, and has one turn in it. */
  async begin(prompt: string) {
    await this.start();
    await this.submit(prompt);
    await this.findSession();
    return this.ending(prompt);
  }

  async findSession() {
    const open = async () => (await this.sessions()).filter(({ terminal, title }) => terminal && title);
    await expect.poll(open, POLL).toHaveLength(1);
    this.id = (await open())[0]?.id ?? "";
  }

  /** Enters a line that isn't on the screen yet. It is pasted, since Codex takes an Enter after fast keys for a new line. */
  async submit(line: string) {
    await this.paste(line);
    await this.shows(line);
    await this.press("Enter");
  }

  async turn(prompt: string) {
    await this.submit(prompt);
    return this.ending(prompt);
  }

  async answer(choice: "yes" | "no", dialog = this.agent.approval) {
    await this.shows(dialog.shows);
    const press = async (timeout?: number) => {
      await this.press(...dialog[choice]);
      await this.hides(dialog.shows, timeout);
    };
    await (dialog.ignoresEarlyKeys ? expect(() => press(3_000)).toPass({ timeout: 60_000 }) : press());
  }

  async quit() {
    await this.submit(this.agent.quit);
    expect(await this.exitStatus()).toBe(0);
    await this.closed();
  }

  /** Waits until the session has no terminal, and nothing that the shell started is left. */
  async closed() {
    await expect.poll(async () => (await this.session()).terminal ?? null, POLL).toBeNull();
    await expect.poll(() => [...this.processes().values()], POLL).toEqual([]);
  }

  /** Waits for the end of the turn that has this prompt, whoever sent it, and sums it up. */
  async ending(prompt: string) {
    let turn: Event[] = [];
    await expect(async () => {
      const events = await this.events();
      const start = events.findLastIndex((event) => event.type === "turn_started" && event.text === prompt);
      const end = events.findIndex(({ type }, at) => at > start && type === "turn_ended");
      if (start < 0 || end < 0) {
        const latest = events.slice(-30).map((event) => JSON.stringify(event).slice(0, 400));
        throw new Error(`The turn "${prompt}" has not ended. The latest events:\n${latest.join("\n")}`);
      }
      turn = events.slice(start, end + 1);
    }).toPass({ ...POLL, timeout: 120_000 });
    return { stopReason: only("turn_ended", turn)[0]?.stopReason, said: said(turn).trim() };
  }

  events = () => this.daemon.events(this.id);
  session = (): Promise<Session> => this.daemon.get(`/sessions/${this.id}`);
  sessions = async (): Promise<Session[]> => (await this.daemon.get("/sessions")).sessions;

  /** Keeps the command of `ripen(fruit)` running until the result is called. */
  hold(fruit: string) {
    const file = join(this.daemon.work, `${fruit}.hold`);
    writeFileSync(file, "");
    return () => rmSync(file);
  }

  hasRipened = (fruit: string) => existsSync(join(this.daemon.work, `${fruit}.out`));

  /** The command lines, by pid, of all that the window's shell has started. */
  processes() {
    const all = [...processesUnder(this.daemon.root)];
    return new Map(all.filter(([pid, line]) => isInTmux(pid) && !line.includes("--rcfile")));
  }

  /** The real program, which is the one that we started in a terminal other than the shell's. */
  async programPid() {
    const elsewhere = [ttyOf(await this.shellPid()), "0"];
    const program = [...this.processes().keys()].find(
      (pid) => isOurs(parentOf(pid) ?? "") && !isOurs(pid) && !elsewhere.includes(ttyOf(pid)),
    );
    if (!program) throw new Error(`No interface among ${JSON.stringify([...this.processes()])}`);
    return program;
  }

  /** The size of the program's terminal, as "ROWS COLUMNS". */
  async programSize() {
    const input = `/proc/${await this.programPid()}/fd/0`;
    return execFileSync("stty", ["-F", input, "size"], { encoding: "utf8" }).trim();
  }
}

function procFile(pid: string, name: string) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    // The process has ended.
    return "";
  }
}

const isInTmux = (pid: string) => procFile(pid, "environ").includes("TMUX_PANE=");
const isOurs = (pid: string) => /^([^\0]*\/)?(longleash|exe)\0/.test(procFile(pid, "cmdline"));
const ttyOf = (pid: string) => procFile(pid, "stat").split(") ").at(-1)?.split(" ")[4] ?? "0";

/** Gives the `test` of one agent. Each of its tests also fails if the user's settings have changed by its end. */
export const testOf = (agent: Interface) =>
  base.extend<{ desk: Desk }>({
    installed: agent.installed,

    desk: async ({ daemon, project }, use, info) => {
      const home = new Project(daemon, daemon.root);
      const settings = () =>
        agent.settings.map(home.path).map((path) => [path, existsSync(path) && readFileSync(path, "utf8")]);
      symlinkSync(BINARY, home.path("bin/longleash"));
      daemon.configure(config(daemon));
      initForShipping(project, PROJECT);
      agent.prepare(home, daemon.work);
      const before = settings();

      const desk = new Desk(daemon, agent);
      await desk.openWindow();
      await use(desk);
      if (info.status !== info.expectedStatus) {
        // The reporter cuts an attachment short, and the screen is what explains most failures.
        console.log(await desk.screen().catch(() => "The window is closed."));
      }
      await desk.close().catch(() => {});
      await expect.poll(() => [...desk.processes().values()], POLL).toEqual([]);
      expect(settings()).toEqual(before);
    },
  });
