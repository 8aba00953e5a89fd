import { defineConfig } from "@playwright/test";
import { which } from "./tests/support/which";

export default defineConfig({
  workers: 1,
  forbidOnly: true,
  reporter: "list",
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
    launchOptions: {
      // With neither, Playwright takes its own.
      executablePath: process.env.CHROMIUM || which("chromium"),
      // `computer.test` is this computer by a name that isn't loopback's. No name leads anywhere else.
      args: [
        "--host-resolver-rules=MAP computer.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
      ],
    },
  },
  projects: [
    { name: "unit", testDir: "tests/unit" },
    { name: "faces", testDir: "tests/faces" },
    { name: "browser", testDir: "tests/browser" },
    { name: "relay", testDir: "tests/relay", timeout: 180_000, expect: { timeout: 60_000 } },
    { name: "interop", testDir: "tests/interop", timeout: 240_000, expect: { timeout: 60_000 } },
    { name: "stacks", testDir: "tests/stacks", timeout: 300_000, expect: { timeout: 60_000 } },
  ],
});
