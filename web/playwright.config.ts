import { join } from "node:path";
import { defineConfig } from "@playwright/test";
import { DISABLE_FEATURES } from "./tests/support/chromium";
import { which } from "./tests/support/which";

export default defineConfig({
  workers: 1,
  forbidOnly: true,
  reporter: [["list"], [join(import.meta.dirname, "tests/support/skipReporter.ts")]],
  // Tests wait for conditions, so these only bound a failure on a slow machine.
  timeout: 60_000,
  expect: { timeout: 20_000 },
  use: {
    viewport: { width: 390, height: 844 },
    isMobile: true,
    hasTouch: true,
    locale: "en-US",
    ignoreHTTPSErrors: true,
    // A worker takes requests out of sight of `page.route`, so only the specs about it allow one.
    serviceWorkers: "block",
    screenshot: "only-on-failure",
    // Playwright's default is a smaller headless build. This asks for the whole browser, as a user has it.
    channel: "chromium",
    launchOptions: {
      // With neither, Playwright uses the copy that `make browser` downloaded.
      executablePath: process.env.CHROMIUM || which("chromium"),
      args: [
        DISABLE_FEATURES,
        // `computer.test` is this computer by a name that isn't loopback's. No name leads anywhere else.
        "--host-resolver-rules=MAP computer.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
      ],
    },
  },
  projects: [
    { name: "unit", testDir: "tests/unit" },
    { name: "faces", testDir: "tests/faces" },
    { name: "browser", testDir: "tests/browser" },
    { name: "fence", testDir: "tests/fence" },
    { name: "github", testDir: "tests/github" },
    { name: "proxies", testDir: "tests/proxies" },
    { name: "relay", testDir: "tests/relay", timeout: 180_000, expect: { timeout: 60_000 } },
    { name: "engines", testDir: "tests/engines", timeout: 180_000 },
    { name: "interop", testDir: "tests/interop", timeout: 240_000, expect: { timeout: 60_000 } },
    { name: "stacks", testDir: "tests/stacks", timeout: 300_000, expect: { timeout: 60_000 } },
  ],
});
