import { symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Job } from "../../src/api/types";
import { type Daemon, scriptAgent, until } from "../support/daemon";
import { test as base } from "../support/fixtures";
import { Project } from "../support/project";
import { which } from "../support/which";

/** A daemon that can build a fence, and a project in git. Its agent keeps no journal, which would be outside the fence. */
export const test = base.extend({
  daemon: async ({ daemon, config }, use) => {
    for (const tool of ["bwrap", "cat", "curl"]) {
      const found = which(tool);
      if (!found) throw new Error(`This test needs \`${tool}\`, which is not on the PATH.`);
      symlinkSync(found, join(daemon.env.PATH, tool));
    }
    daemon.configure(`${config}\n${scriptAgent("script", "--journal=/dev/null")}`);
    new Project(daemon).init({ "a.txt": "one\n" });
    await use(daemon);
  },
});

export async function fencedSession(daemon: Daemon): Promise<string> {
  const { id } = await daemon.post("/sessions", { agent: "script", cwd: daemon.work, leash: "long" });
  await daemon.reaches(id, "idle");
  return id;
}

/** Runs a shell line in the session's fence, and gives the state in which it ended. */
export async function runIn(daemon: Daemon, session: string, command: string) {
  const { id } = await daemon.post(`/sessions/${session}/jobs`, { kind: "command", command });
  return until("the command's end", async () => {
    const jobs: Job[] = (await daemon.get(`/sessions/${session}/jobs`)).jobs;
    return jobs.find((job) => job.id === id && job.state !== "running")?.state;
  });
}
