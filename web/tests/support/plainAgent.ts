import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, scriptAgent } from "./daemon";

/** Gives the agent `script` a conversation `own-1`, and an interface that a user starts without Longleash. */
export class PlainAgent {
  private running?: ChildProcess;
  private saves: string;
  private program: string;

  constructor(private daemon: Daemon) {
    this.saves = join(daemon.root, "saves");
    // Every process of this computer is looked at, so no other test's interface may have the same name.
    this.program = join(daemon.root, `plain-${crypto.randomUUID()}`);
    mkdirSync(this.saves);
    writeFileSync(this.program, "echo ready; read line");
    const flags = ["--caps", "list,load,fork", "--own-cwd", daemon.work, "--saves", this.saves];
    daemon.configure(`${scriptAgent("script", ...flags)}resume = ["${this.program}", "{session}"]\n`);
    this.talk("marmalade", "Noted.");
  }

  talk(prompt: string, answer: string) {
    const line = (sessionUpdate: string, text: string) =>
      `${JSON.stringify({ sessionUpdate, content: { type: "text", text } })}\n`;
    appendFileSync(
      join(this.saves, "own-1"),
      line("user_message_chunk", prompt) + line("agent_message_chunk", answer),
    );
  }

  /** The interface ends with the tests at the latest, because its stdin does. */
  async open(...args: string[]) {
    const running = spawn("/bin/sh", [this.program, ...args], { cwd: this.daemon.work });
    this.running = running;
    await once(running.stdout, "data");
  }

  async close() {
    if (!this.running) return;
    this.running.stdin?.end();
    await once(this.running, "exit");
  }

  async adoptAndRelease(): Promise<string> {
    const { id } = await this.daemon.post("/sessions", {
      agent: "script",
      cwd: this.daemon.work,
      adopt: "own-1",
    });
    await this.daemon.reaches(id, "idle");
    await this.daemon.post(`/sessions/${id}/release`);
    return id;
  }
}
