import { test as base, expect } from "@playwright/test";
import { Daemon, scriptAgent } from "./daemon";
import { Phone } from "./phone";
import { Project } from "./project";

export { expect };

export const test = base.extend<{ daemon: Daemon; phone: Phone; project: Project }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  daemon: async ({}, use, info) => {
    const daemon = new Daemon();
    try {
      daemon.configure(scriptAgent("script", "--caps", "resume"));
      await daemon.start();
      await use(daemon);
      if (info.status !== info.expectedStatus) await info.attach("daemon", { body: daemon.log });
    } finally {
      await daemon.close();
    }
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
