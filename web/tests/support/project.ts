import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Daemon } from "./daemon";
import { script, update } from "./script";

type Files = Record<string, string | Uint8Array>;

/** A folder that an agent works in, and that a test can make a git repository. */
export class Project {
  private turns = 0;

  constructor(
    private daemon: Daemon,
    readonly folder = daemon.work,
  ) {}

  path = (name: string) => join(this.folder, name);

  git(...args: string[]) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    return execFileSync("git", [...identity, ...args], {
      cwd: this.folder,
      env: this.daemon.env,
      encoding: "utf8",
    });
  }

  write(files: Files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), content);
    }
  }

  commit(files: Files) {
    this.write(files);
    this.git("add", "--all");
    this.git("commit", "--quiet", "--message", "Add files");
  }

  init(files: Files) {
    this.git("init", "--quiet", "--initial-branch", "main");
    this.commit(files);
  }

  /** Runs a turn in which the agent writes `reported`, and `meanwhile` happens unreported. Gives the turn's id. */
  async turn(session: string, title: string, reported: Files, meanwhile?: () => void): Promise<string> {
    const done = join(this.daemon.root, `${session}-${++this.turns}`);
    const locations = Object.keys(reported).map((name) => ({ path: this.path(name) }));
    const content = Object.entries(reported).flatMap(([name, newText]) => {
      const path = this.path(name);
      const oldText = existsSync(path) ? readFileSync(path, "utf8") : null;
      // A prompt has no room for a large file.
      return typeof newText === "string" && newText.length < 1000
        ? { type: "diff", path, oldText, newText }
        : [];
    });
    const call = {
      toolCallId: done,
      kind: "edit",
      title: "Edit files",
      status: "completed",
      locations,
      content,
    };
    const { id } = await this.daemon.prompt(
      session,
      script(title, update("tool_call", call), ["until", done]),
    );

    // Once the agent has spoken, the checkpoint before the turn has been taken.
    await this.daemon.logs(
      session,
      (event) => event.type === "update" && JSON.stringify(event).includes(done),
    );
    this.write(reported);
    meanwhile?.();
    writeFileSync(done, "");
    await this.daemon.logs(session, (event) => event.type === "turn_ended" && event.promptId === id);
    return id;
  }
}
