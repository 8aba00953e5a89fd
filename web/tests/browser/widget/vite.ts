import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Daemon, REPOSITORY, until } from "../../support/daemon";
import { Project } from "../../support/project";
import { test as base, html } from "../../support/widget";

const VITE = join(REPOSITORY, "web/node_modules/vite/bin/vite.js");

/** A small app on the real Vite, whose heading is hot-reloaded. */
class ViteApp {
  log = "";
  readonly project: Project;
  private process?: ChildProcess;

  constructor(private daemon: Daemon) {
    this.project = new Project(daemon);
    this.project.write({
      "package.json": JSON.stringify({ type: "module" }),
      "index.html": html(`<h1></h1><script type="module" src="/main.js"></script>`),
    });
    this.setHeading("Shop");
  }

  setHeading(text: string) {
    const code = `document.querySelector("h1").textContent = "${text}";\nimport.meta.hot?.accept();\n`;
    this.project.write({ "main.js": code });
  }

  /** Installs the plugin as a user does, from its packed file. */
  async addPlugin(options: object) {
    const npm = async (...args: string[]) => {
      const env = { ...this.daemon.env, PATH: process.env.PATH };
      const flags = ["--offline", "--no-update-notifier"];
      return (await promisify(execFile)("npm", [...args, ...flags], { cwd: this.project.folder, env }))
        .stdout;
    };
    const packed = await npm("pack", join(REPOSITORY, "packages/vite-plugin"));
    await npm("install", "--save-dev", "--legacy-peer-deps", "--no-audit", `./${packed.trim()}`);
    this.configure(options);
  }

  configure(options: object) {
    this.project.write({
      "vite.config.js": `import longleash from "vite-plugin-longleash";
        export default { plugins: [longleash(${JSON.stringify(options)})] };`,
    });
  }

  /** Gives the port. */
  async start() {
    await this.stop();
    this.log = "";
    const child = spawn(process.execPath, [VITE, "--host", "127.0.0.1", "--port", "0"], this.options);
    this.process = child;
    for (const output of [child.stdout, child.stderr]) {
      output.on("data", (data) => {
        this.log += data;
      });
    }
    return until("Vite", () => {
      if (child.exitCode !== null) throw new Error(`Vite exited:\n${this.log}`);
      return this.log.match(/127\.0\.0\.1:(\d+)\//)?.[1];
    });
  }

  async stop() {
    if (!this.process || this.process.exitCode !== null || this.process.signalCode !== null) return;
    this.process.kill();
    await once(this.process, "exit");
  }

  async build() {
    await promisify(execFile)(process.execPath, [VITE, "build"], this.options);
  }

  private get options() {
    // With a shell that isn't there, a daemon that the plugin starts keeps this PATH.
    const env = { ...this.daemon.env, SHELL: join(this.daemon.root, "no-shell"), NO_COLOR: "1" };
    return { cwd: this.project.folder, env };
  }
}

export const test = base.extend<{ vite: ViteApp }>({
  vite: async ({ daemon }, use) => {
    const app = new ViteApp(daemon);
    await use(app);
    await app.stop();
  },
});
