import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Approval } from "../../src/api/types";
import { expect } from "../support/fixtures";
import { which } from "../support/which";
import { Conversation, only } from "./conversation";
import { AGENTS } from "./policyAgents";
import { test as base, type RealDaemon } from "./realAgent";

export const FENCEABLE = AGENTS.filter(({ preset }) => preset !== "openclaw");

/** The only host that a test serves. */
export const REGISTRY = "registry.shop.test";

const TOOLS = "bwrap curl diff find grep head id mktemp mv nl sort tail wc".split(" ");
const NOBODY = 65534;

const SHOP = {
  ".gitignore": ".env\ndist\nnode_modules\n",
  "README.md": "# Shop\n\nIt sells plums.\n",
  "package.json": JSON.stringify({
    name: "shop",
    scripts: { build: "mkdir -p dist && cp src/total.js dist && echo built", test: "node test.js" },
  }),
  "src/total.js": "// TODO: round the total.\nexports.total = (cents, rate) => cents * rate;\n",
  "test.js":
    'require("assert").equal(require("./dist/total").total(99, 1.19), 118);\nconsole.log("passed");\n',
};

/** Its daemon runs as a user other than root, on a computer with the usual tools and a small Node project. */
export const test = base.extend<{ shop: undefined }>({
  // Every start of the daemon joins one user namespace, as processes of one user can see and signal each other.
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  launcher: async ({}, use) => {
    const mapping = [`--map-user=${NOBODY}`, `--map-group=${NOBODY}`];
    const holder = spawn("unshare", ["--user", ...mapping, "sh", "-c", "echo; exec cat"]);
    await once(holder.stdout, "readable");
    await use([`${which("nsenter")}`, "--user", "--preserve-credentials", `--target=${holder.pid}`]);
    holder.stdin.end();
  },

  shop: [
    async ({ daemon, project }, use) => {
      const beside = (name: string) => join(dirname(process.execPath), name);
      const programs = [
        ...TOOLS.map((name) => [name, which(name)]),
        ...["node", "npm"].map((it) => [it, beside(it)]),
      ];
      for (const [name, path] of programs) {
        if (!path) throw new Error(`${name} is not installed`);
        const link = join(daemon.root, "bin", `${name}`);
        if (!existsSync(link)) symlinkSync(path, link);
      }
      writeFileSync(join(daemon.root, ".gitconfig"), "[user]\nname = Me\nemail = me@example.com\n");
      project.init(SHOP);
      await use(undefined);
    },
    { auto: true },
  ],
});

/** A session in a worktree of its own. */
export class Leashed extends Conversation {
  static async start(daemon: RealDaemon, agent: string, leash: "long" | "short") {
    const { id, cwd } = await daemon.post("/sessions", { agent, cwd: daemon.work, leash, worktree: true });
    return Object.assign(new Leashed(daemon, id), { cwd: cwd as string });
  }

  /** Has the model do each line, in one turn, while a person allows all that asks but a real host. */
  async each(lines: string[]) {
    const asked: Approval[] = [];
    const turns = async () => only("turn_ended", await this.daemon.events(this.id)).length;
    const before = await turns();
    await this.send(`EACH ${JSON.stringify(lines)}`);
    const allowing = async () => {
      for (const approval of await this.daemon.approvals()) {
        asked.push(approval);
        const isRealHost = approval.toolCall.kind === "fetch" && approval.verdict?.subject !== REGISTRY;
        await this.daemon.post(`/approvals/${approval.id}`, { decision: isRealHost ? "deny" : "allow" });
      }
      return turns();
    };
    await expect.poll(allowing, { timeout: 400_000, intervals: [200] }).toBeGreaterThan(before);
    const { said, ...turn } = await this.ending();
    expect({ said, ...turn }).toMatchObject({ said: expect.stringContaining("results: "), notices: [] });
    const results: string[] = JSON.parse(said.slice(said.indexOf("results: ") + "results: ".length));
    return { results, asked: asked.map(({ verdict, toolCall }) => verdict?.subject ?? toolCall.title) };
  }

  run(...commands: string[]) {
    return this.each(commands.map((command) => `RUN ${command}`));
  }
}
