import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

/** These are not tests, but they drive the same daemon and browser. */
export default defineConfig({
  ...tests,
  timeout: 900_000,
  outputDir: "../test-results",
  use: { ...tests.use, actionTimeout: 30_000 },
  projects: ["bench", "screenshots"].map((name) => ({
    name,
    testDir: name,
    testMatch: ["main.ts", "guide.ts", "widget.ts"],
  })),
});
