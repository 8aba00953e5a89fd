import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, Daemon, scriptAgent } from "../support/daemon";
import { test as base } from "../support/fixtures";
import { need } from "../support/program";
import { Network } from "./network";
import { type Pebble, startPebble } from "./pebble";
import { INVITATION } from "./server";

const quoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** The usual daemon and phone, each in its own namespace. From here, the daemon is reached only by `cli`. */
export const test = base.extend<{ network: Network; pebble: Pebble }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  network: async ({}, use, info) => {
    const network = new Network();
    try {
      await network.boot();
      await use(network);
      const body = network.server.programs.map(({ log }) => log).join("\n");
      if (info.status !== info.expectedStatus) await info.attach("server", { body });
    } finally {
      await network.close();
    }
  },

  pebble: async ({ network }, use) => use(await startPebble(network)),

  daemon: async ({ network, pebble }, use, info) => {
    const daemon = new Daemon(network.computer.enter);
    try {
      const authority = `acme_directory = "${pebble.directory}"\nacme_root = "${pebble.apiCertificate}"`;
      daemon.configure(`[relay]\n${authority}\n${scriptAgent("script", "--caps", "resume")}`);
      execFileSync(BINARY, ["secret", "set", "invitation"], {
        env: daemon.env,
        input: INVITATION,
        stdio: "pipe",
      });
      await daemon.start();
      await use(daemon);
      if (info.status !== info.expectedStatus) await info.attach("daemon", { body: daemon.log });
    } finally {
      await daemon.close();
    }
  },

  // A Chromium that checks certificates, and trusts pebble's root as a phone trusts Let's Encrypt's.
  context: async ({ network, pebble, playwright, launchOptions }, use) => {
    const home = join(network.folder, "phone");
    const store = join(home, ".pki/nssdb");
    mkdirSync(store, { recursive: true });
    const certutil = (...args: string[]) => execFileSync(need("certutil"), ["-d", `sql:${store}`, ...args]);
    certutil("-N", "--empty-password");
    certutil("-A", "-t", "C,,", "-n", "pebble", "-i", pebble.root);

    const executablePath = join(home, "chromium");
    const command = [
      ...network.phone.enter,
      launchOptions.executablePath ?? playwright.chromium.executablePath(),
    ];
    writeFileSync(executablePath, `#!/bin/sh\nexec ${command.map(quoted).join(" ")} "$@"\n`, { mode: 0o755 });
    const browser = await playwright.chromium.launch({
      executablePath,
      env: { HOME: home, PATH: process.env.PATH },
      args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.test"],
    });
    await use(await browser.newContext({ ignoreHTTPSErrors: false }));
    await browser.close();
  },
});
