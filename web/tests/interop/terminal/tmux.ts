import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "../../support/fixtures";

/** A key by tmux's name for it, such as `Enter`, `C-c` or `y`. */
export type Key = string;

const POLL = { intervals: [100] };

/** A terminal window with an interactive Bash in it, on a tmux server of its own. */
export class Tmux {
  private windows = 0;
  private statusesRead = 0;

  constructor(
    private root: string,
    private cwd: string,
    private env: Record<string, string>,
  ) {}

  async open(...startup: string[]) {
    this.windows++;
    this.statusesRead = 0;
    const rc = join(this.root, "bashrc");
    // A program may leave anything on the screen, so each exit status goes to a file.
    writeFileSync(rc, ["PS1='$ '", `PROMPT_COMMAND='echo $? >> ${this.statusFile}'`, ...startup].join("\n"));
    // With SHELL set, a daemon would ask it for its PATH, and find this computer's agents there.
    const shell = ["env", "-u", "SHELL", "bash", "--noprofile", "--rcfile", rc, "-i"];
    await this.tmux("new-session", "-d", "-x", "120", "-y", "50", "-c", this.cwd, ...shell);
    await this.exitStatus();
  }

  /** Closes the window, which hangs up on whatever runs in it. */
  async close() {
    await this.tmux("kill-server");
  }

  /** Runs a line in the shell, on a clear screen. */
  async run(line: string) {
    await this.type(`printf '\\033[H\\033[2J'; ${line}`);
    await this.press("Enter");
  }

  /** Waits until the shell prompts again, and gives the status of the line that it ran. */
  async exitStatus() {
    const all = () => (existsSync(this.statusFile) ? readFileSync(this.statusFile, "utf8").split("\n") : []);
    const next = () => all().slice(0, -1)[this.statusesRead];
    await expect.poll(next, { ...POLL, message: "the shell's next prompt" }).toBeDefined();
    return Number(all()[this.statusesRead++]);
  }

  async type(text: string) {
    await this.tmux("send-keys", "-l", "--", text);
  }

  async press(...keys: Key[]) {
    for (const key of keys) await this.tmux("send-keys", key);
  }

  /** Pastes as a terminal does, in brackets if the program has asked for them. */
  async paste(text: string) {
    await this.tmux("set-buffer", "--", text);
    await this.tmux("paste-buffer", "-p", "-d");
  }

  /** Reports that the window has lost the focus. */
  blur() {
    return this.type("\u001b[O");
  }

  async resize(columns: number, rows: number) {
    await this.tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  screen() {
    return this.tmux("capture-pane", "-p");
  }

  shows(text: string | RegExp) {
    return expect.poll(() => this.screen(), POLL).toMatch(text);
  }

  hides(text: string | RegExp, timeout?: number) {
    return expect.poll(() => this.screen(), { ...POLL, timeout }).not.toMatch(text);
  }

  async shellPid() {
    return (await this.tmux("display-message", "-p", "#{pane_pid}")).trim();
  }

  private get statusFile() {
    return join(this.root, `statuses-${this.windows}`);
  }

  private async tmux(...args: string[]) {
    // A closed window's server may still be ending, so the next one has another socket.
    const own = ["-u", "-f", "/dev/null", "-S", join(this.root, `tmux-${this.windows}`)];
    return (await promisify(execFile)("/usr/bin/tmux", [...own, ...args], { env: this.env })).stdout;
  }
}
