import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ProjectChange } from "../../src/api/types";
import type { Daemon } from "./daemon";
import { which } from "./which";

export const setProject = (daemon: Daemon, settings: Partial<ProjectChange>) =>
  daemon.request("PATCH", "/project", { path: daemon.work, ...settings });

/** Starts a session in a worktree of its own, and gives its id. */
export async function worktreeSession(daemon: Daemon): Promise<string> {
  return (await daemon.post("/sessions", { agent: "script", cwd: daemon.work, worktree: true })).id;
}

/** `wait` is a shell command that ends only after `open` has been called. */
export function gate(daemon: Daemon) {
  symlinkSync(which("sleep") ?? "sleep", join(daemon.env.PATH, "sleep"));
  return {
    wait: "until test -e ~/gate; do sleep 0.05; done",
    open: () => writeFileSync(join(daemon.root, "gate"), ""),
  };
}
