import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Daemon } from "./daemon";
import { Project } from "./project";
import { script } from "./script";

/** Makes the project a repository in which the daemon can commit. */
export function initForShipping(project: Project, files: Record<string, string> = { "a.txt": "old\n" }) {
  project.init(files);
  project.git("config", "user.name", "Me");
  project.git("config", "user.email", "me@example.com");
}

export function setCheck(daemon: Daemon, project: Project, check: string) {
  const table = `\n[projects.${JSON.stringify(project.folder)}]\ncheck = ${JSON.stringify(check)}\n`;
  appendFileSync(join(daemon.home, "config.toml"), table);
}

/** Starts a session in a worktree, whose agent runs the shell line `work` in a turn that has ended. */
export async function finishedTask(daemon: Daemon, project: Project, work: string, branch = "mend") {
  const { id, worktree } = await daemon.post("/sessions", {
    agent: "script",
    cwd: project.folder,
    worktree: true,
    branch,
  });
  await daemon.prompt(id, script("Mend the first line", ["sh", work]));
  await daemon.logs(id, (event) => event.type === "turn_ended");
  return { id: id as string, worktree: new Project(daemon, worktree.path) };
}

export const read = (project: Project, name: string) => readFileSync(project.path(name), "utf8");
