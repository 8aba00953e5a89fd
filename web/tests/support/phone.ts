import { expect, type Page } from "@playwright/test";
import type { Daemon } from "./daemon";

/** The app as a person finds their way around it. */
export class Phone {
  constructor(
    readonly page: Page,
    private daemon: Daemon,
  ) {}

  get approval() {
    return this.page.getByRole("region", { name: "Approval" });
  }

  get announcement() {
    return this.page.getByRole("complementary");
  }

  get sheet() {
    return this.page.getByRole("dialog");
  }

  get transcript() {
    return this.page.getByRole("log");
  }

  get messages() {
    return this.transcript.locator(".markdown");
  }

  get field() {
    return this.page.locator(".composer textarea");
  }

  get queue() {
    return this.page.getByRole("region", { name: "Queue" });
  }

  get status() {
    return this.page.getByRole("banner").locator(".status");
  }

  get cutOff() {
    return this.page.getByText("Cut off from your computer");
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  link(name: string | RegExp) {
    return this.page.getByRole("link", { name, exact: true });
  }

  /** The classes of the boxes that are wider inside than out. */
  overflowing() {
    return this.page
      .locator("body, .scroller, .rows, .approval, .approval-body, .sheet, .changed-file")
      .evaluateAll((boxes) =>
        boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className),
      );
  }

  /** The offer to resume a session that stopped for this reason. */
  offer(reason: string) {
    return this.page.getByRole("group", { name: reason, exact: true });
  }

  heading(name: string) {
    return this.page.getByRole("heading", { name, exact: true });
  }

  clipboard() {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** Opens the app signed in, as the daemon does on its own computer. */
  async open(hash = "", origin = this.daemon.url) {
    const { code } = await this.daemon.post("/pairings");
    await this.page.goto(`${origin}/#pair=${code}`);
    await expect(this.page.getByRole("banner")).toBeVisible();
    if (hash) await this.page.goto(`${origin}/#${hash}`);
  }

  /** Starts a session from the computer, and opens it. */
  async openSession(prompt?: string, agent?: string) {
    const id = await this.daemon.session(prompt, agent);
    await this.open(`/sessions/${id}`);
    return id;
  }

  /** Pairs a further computer by its link, and ends on Home. */
  async addComputer(other: Daemon) {
    await this.page.goto((await other.pairingFor(this.daemon.url)).url);
    await this.button("Add computer").click();
    await expect(this.link("Settings")).toBeVisible();
    await this.page.waitForURL(/#\/$/);
  }

  /** Opens a screen that Settings lists for the computer. */
  async openSetting(name: "Rules" | "Agents" | "MCP servers" | "Devices") {
    await this.link("Settings").tap();
    await this.link(name).tap();
  }

  /**
   * Clicks `target` in the very moment at which the page first matches `sign`, as a stray second tap would.
   * It returns a check that the click was made, since a test that expects no effect would also pass without it.
   */
  async tapAsSoonAs(sign: string, target = sign) {
    const result = await this.page.evaluateHandle(
      ([sign, target]) => {
        const result = { tapped: false };
        const observer = new MutationObserver(() => {
          if (!document.querySelector(sign)) return;
          observer.disconnect();
          const element = document.querySelector<HTMLElement>(target);
          result.tapped = element !== null;
          element?.click();
        });
        observer.observe(document.body, { childList: true, subtree: true });
        return result;
      },
      [sign, target] as const,
    );
    return () => expect.poll(() => result.jsonValue(), `a tap on ${target}`).toEqual({ tapped: true });
  }

  async pairByCode(code: string) {
    await this.page.getByLabel("Pairing code").fill(code);
    await this.button("Pair").tap();
  }

  async send(text: string, delivery?: "Steer" | "Interrupt") {
    await this.field.fill(text);
    if (delivery) await this.button(delivery).tap();
    await this.button("Send").tap();
    await expect(this.field).toHaveValue("");
  }
}
