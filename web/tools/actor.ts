import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, scriptAgent, until } from "../tests/support/daemon";
import type { Step } from "../tests/support/script";

/** The scripted agent, with its steps kept out of the prompt so that a transcript reads as a real one. */
export class Actor {
  private readonly file: string;

  /** `names` are the agents' names by id. */
  constructor(
    private readonly daemon: Daemon,
    names: Record<string, string>,
  ) {
    this.file = join(daemon.home, "script.json");
    const table = ([id, name]: [string, string]) =>
      scriptAgent(id, "--script", this.file).replace(`name = "${id}"`, `name = "${name}"`);
    daemon.configure(Object.entries(names).map(table).join(""));
  }

  /** Sets the steps for the next prompt. */
  rehearse(steps: Step[]) {
    writeFileSync(this.file, JSON.stringify(steps));
  }

  /** Returns once the agent has begun on the steps. */
  async begin(session: string, prompt: string, steps: Step[]) {
    const after = (await this.daemon.get("/daemon")).seq;
    this.rehearse(steps);
    await this.daemon.prompt(session, prompt);
    await until("the agent to begin", async () => {
      const { events } = await this.daemon.get(`/sessions/${session}/events?after=${after}&limit=20`);
      return events.some(({ type }: { type: string }) => type === "update" || type === "approval_requested");
    });
  }

  async play(session: string, prompt: string, steps: Step[]) {
    await this.begin(session, prompt, steps);
    await this.daemon.reaches(session, "idle");
  }
}
