import { test as base, expect, type TestInfo } from "@playwright/test";
import { Daemon, scriptAgent } from "./daemon";
import { Gateway } from "./gateway";
import { Phone } from "./phone";
import { Project } from "./project";

export { expect };

type Fixtures = {
  /** More of config.toml, for both daemons. */
  config: string;
  daemon: Daemon;
  /** Another computer. */
  second: Daemon;
  gateway: Gateway;
  phone: Phone;
  project: Project;
};

async function runDaemon(config: string, use: (daemon: Daemon) => Promise<void>, info: TestInfo) {
  const daemon = new Daemon();
  try {
    daemon.configure(`${config}\n${scriptAgent("script", "--caps", "resume")}`);
    await daemon.start();
    await use(daemon);
    if (info.status !== info.expectedStatus) await info.attach("daemon", { body: daemon.log });
  } finally {
    await daemon.close();
  }
}

export const test = base.extend<Fixtures>({
  config: ["", { option: true }],
  daemon: ({ config }, use, info) => runDaemon(config, use, info),
  second: ({ config }, use, info) => runDaemon(config, use, info),

  gateway: async ({ daemon }, use) => {
    const gateway = new Gateway(daemon);
    await use(gateway);
    await gateway.close();
  },
  project: ({ daemon }, use) => use(new Project(daemon)),

  // Every test also fails on an uncaught error, or on anything that the security policy had to block.
  phone: async ({ page, daemon }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    await use(new Phone(page, daemon));
    expect(faults).toEqual([]);
  },
});
