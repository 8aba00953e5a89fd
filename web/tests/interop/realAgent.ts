import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { REPOSITORY } from "../support/daemon";
import { test as base } from "../support/fixtures";

const KIT = join(REPOSITORY, "testkit/real-agents");

interface RealAgent {
  /** Its `[agents.ID]` block, pointed at the mock model. */
  config: string;
  /** The pids of all that runs in the session's folder: the agent, and what it started. */
  processes(): string[];
}

export const test = base.extend<{ claude: RealAgent }>({
  claude: async ({ daemon }, use) => {
    const model = spawn(join(KIT, "mock_model.py"), { stdio: ["ignore", "pipe", "inherit"] });
    try {
      const [url] = await once(createInterface(model.stdout), "line");
      const home = join(daemon.root, ".agent");
      // Given a command, the kit refuses to go on anywhere but under `offline`.
      const args = ["claude-acp", "--home", home, "--url", url, "--", "printenv", "AGENT_TOML"];
      const config = execFileSync(join(KIT, "agents.py"), args, { encoding: "utf8" });
      await use({ config, processes: () => processesIn(daemon.work) });
    } finally {
      model.kill();
    }
  },
});

function processesIn(folder: string) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      // It has ended, or is another user's.
      return false;
    }
  });
}
