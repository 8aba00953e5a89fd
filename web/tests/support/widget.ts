import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Locator, Page } from "@playwright/test";
import { BINARY, type Daemon, until } from "./daemon";
import { DevServer } from "./devServer";
import { test as base, expect } from "./fixtures";

export { html } from "./devServer";
export { expect };

/** The widget as a developer finds their way around it. */
export class Widget {
  constructor(
    readonly page: Page,
    private daemon: Daemon,
  ) {}

  /** All that it draws in the page. */
  get layer() {
    return this.page.locator("longleash-widget");
  }

  get launcher() {
    return this.layer.getByRole("button", { name: /^Longleash/ });
  }

  get frame() {
    return this.layer.locator("iframe");
  }

  get panel() {
    return this.frame.contentFrame();
  }

  get field() {
    return this.panel.getByRole("textbox", { name: "Message", exact: true, includeHidden: true });
  }

  /** What the panel shows until it is consented to. */
  get code() {
    return this.panel.getByRole("status", { name: "Code", exact: true });
  }

  /** The picker's name for the element that it is on. */
  get label() {
    return this.layer.locator(".label");
  }

  button(name: string | RegExp) {
    return this.panel.getByRole("button", { name, exact: true });
  }

  /** Opens a panel that has no token yet, and consents to it in a terminal. */
  async open() {
    await this.launcher.click();
    await this.consent();
  }

  async consent() {
    await expect(this.code).toHaveText(/\w/);
    await this.daemon.cli("widget", "allow", await this.code.innerText());
    await expect(this.field).toBeVisible();
  }

  async startPicking() {
    await this.button("Pick").click();
    await expect(this.layer.locator(".hint")).toBeFocused();
  }

  async pick(element: Locator) {
    await this.startPicking();
    // Forced, since a disabled element can be picked too.
    await element.click({ force: true });
  }

  async send(text: string) {
    await this.field.fill(text);
    await this.button("Send").click();
    // An approval may take the field's place at once.
    const drafts = () =>
      this.field.evaluateAll((all: HTMLTextAreaElement[]) => all.map(({ value }) => value));
    await expect.poll(drafts).not.toContain(text);
  }
}

/** A running `longleash dev`. */
export class DevProxy {
  url = "";
  /** All that it has printed. */
  log = "";
  readonly process: ChildProcess;

  private stdout = "";

  constructor(daemon: Daemon, target: string, flags: string[]) {
    const agent = flags.includes("--agent") ? [] : ["--agent", "script"];
    const args = ["dev", target, "--listen", "127.0.0.1:0", ...agent, ...flags];
    this.process = spawn(BINARY, args, { env: daemon.env, cwd: daemon.work });
    this.process.stdout?.on("data", (data) => {
      this.stdout += data;
      this.log += data;
    });
    this.process.stderr?.on("data", (data) => {
      this.log += data;
    });
  }

  async announced() {
    this.url = await until("the proxy's address", () => {
      if (this.process.exitCode !== null) throw new Error(`The proxy exited:\n${this.log}`);
      return this.stdout.match(/(http:\/\/localhost:\d+).*\n/)?.[1];
    });
    return this;
  }

  async stop() {
    if (this.process.exitCode !== null || this.process.signalCode !== null) return;
    this.process.kill();
    await once(this.process, "exit");
  }
}

type Fixtures = {
  widget: Widget;
  devServer: DevServer;
  /** Runs `longleash dev`. Unless `flags` say otherwise, it is for the agent `script` in `daemon.work`. */
  devProxy: (target: string, ...flags: string[]) => Promise<DevProxy>;
};

export const test = base.extend<Fixtures>({
  viewport: { width: 1280, height: 800 },
  isMobile: false,
  hasTouch: false,

  widget: ({ page, daemon }, use) => use(new Widget(page, daemon)),

  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  devServer: async ({}, use) => {
    const server = new DevServer();
    await server.start();
    await use(server);
    await server.stop();
  },

  devProxy: async ({ daemon }, use) => {
    const started: DevProxy[] = [];
    await use((target, ...flags) => {
      const proxy = new DevProxy(daemon, target, flags);
      started.push(proxy);
      return proxy.announced();
    });
    for (const proxy of started) await proxy.stop();
  },
});
