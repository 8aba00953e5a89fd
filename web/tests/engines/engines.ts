// Playwright drives only its own patched browsers, so the real WebKitGTK and Firefox are driven over WebDriver.

import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Builder, type WebDriver } from "selenium-webdriver";
import { until } from "../support/daemon";
import { freePort, need, Program } from "../support/program";

export const ENGINES = ["WebKit", "Firefox"] as const;

/** One browser, with its driver and a home of its own. */
export class Engine {
  private programs: Program[] = [];
  private driver?: WebDriver;
  private env: NodeJS.ProcessEnv;

  constructor(
    private name: (typeof ENGINES)[number],
    home: string,
  ) {
    mkdirSync(home);
    // A network namespace doesn't hide the sockets that have a path, such as those of this computer's D-Bus.
    const noBus = { DBUS_SESSION_BUS_ADDRESS: "disabled:", DBUS_SYSTEM_BUS_ADDRESS: "disabled:" };
    this.env = { ...noBus, PATH: process.env.PATH, HOME: home, TMPDIR: home, LANG: "C.UTF-8" };
  }

  get log() {
    return this.programs.map(({ log }) => log).join("\n");
  }

  async start() {
    const port = await freePort();
    const capabilities = await (this.name === "WebKit" ? this.startWebKit(port) : this.startFirefox(port));
    const url = `http://127.0.0.1:${port}`;
    await until(`${this.name}'s driver`, () => fetch(`${url}/status`).catch(() => undefined));
    // Given a driver's address, Selenium neither looks for a driver nor downloads one.
    this.driver = await new Builder().usingServer(url).withCapabilities(capabilities).build();
    // Both windows stay somewhat wider than this, but narrow enough for the phone's layout.
    await this.driver.manage().window().setRect({ width: 390, height: 844 });
    return this.driver;
  }

  async stop() {
    try {
      await this.driver?.quit();
    } finally {
      for (const program of this.programs.toReversed()) await program.kill("SIGTERM");
    }
  }

  private async startWebKit(port: number) {
    // With no socket in /tmp, only this network namespace sees the display, and it can't clash with a real one.
    const flags = "-displayfd 2 -nolisten tcp -nolisten unix -screen 0 1280x1024x24";
    const screen = this.run("Xvfb", ...flags.split(" "));
    this.env.DISPLAY = `:${await until("a display", () => screen.log.match(/^\d+$/m)?.[0])}`;
    this.run("WebKitWebDriver", `--port=${port}`);
    return { browserName: "MiniBrowser" };
  }

  private async startFirefox(port: number) {
    this.run("geckodriver", `--port=${port}`);
    // conda-forge's `firefox` is a link, and the driver wants the program in its own folder.
    const binary = join(dirname(need("firefox")), "FirefoxApp/firefox");
    return { browserName: "firefox", "moz:firefoxOptions": { binary, args: ["-headless"] } };
  }

  private run(name: string, ...args: string[]) {
    const program = new Program(spawn(need(name), args, { env: this.env }));
    program.process.stdout.resume();
    this.programs.push(program);
    return program;
  }
}
