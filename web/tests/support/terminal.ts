import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import type { Obstacle, Session } from "../../src/api/types";
import { BINARY, type Daemon, PYTHON, REPOSITORY, until } from "./daemon";
import { test as base } from "./fixtures";

// In a terminal, it is an interface that never gets ready. With none, it is the scripted Claude.
const CLAUDE = `#!/bin/sh
if [ -t 0 ]; then read line; exit; fi
exec '${PYTHON}' '${join(REPOSITORY, "testkit/script_claude.py")}' "$@"
`;

const IN_A_TERMINAL = `
import os, pty, sys, termios
child, terminal = pty.fork()
if not child:
    termios.tcsetwinsize(0, (24, 80))
    os.execv(sys.argv[1], sys.argv[1:])
try:
    while os.read(terminal, 4096):
        pass
except OSError:
    pass
os.waitpid(child, 0)
`;

/** The real `longleash claude`, in a terminal of its own, with a stand-in for Claude. */
export class Terminal {
  private window?: ChildProcess;

  constructor(private daemon: Daemon) {
    writeFileSync(join(daemon.env.PATH, "claude"), CLAUDE, { mode: 0o755 });
  }

  /** Runs the command, and gives its session's id. */
  async open(...args: string[]) {
    const { env, work: cwd } = this.daemon;
    this.window = spawn(PYTHON, ["-c", IN_A_TERMINAL, BINARY, "claude", ...args], { env, cwd });
    const sessions = async (): Promise<Session[]> => (await this.daemon.get("/sessions")).sessions;
    return (await until("a terminal", async () => (await sessions()).find(({ terminal }) => terminal))).id;
  }

  isOpen = () => this.window?.exitCode === null && this.window.signalCode === null;

  async close() {
    if (this.window && this.isOpen() && this.window.kill()) await once(this.window, "exit");
  }
}

/** Only a real interface has a draft or a dialog, so this changes the obstacle on its way to the app. */
export async function pretendObstacle(page: Page, session: string, obstacle: Obstacle) {
  await page.route(`**/v1/sessions/${session}`, async (route) => {
    const json: Session = await (await route.fetch()).json();
    if (json.terminal?.obstacle) json.terminal.obstacle = obstacle;
    await route.fulfill({ json });
  });
  await page.reload();
}

export const test = base.extend<{ terminal: Terminal }>({
  terminal: async ({ daemon, page }, use) => {
    const terminal = new Terminal(daemon);
    await use(terminal);
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await terminal.close();
  },
});
