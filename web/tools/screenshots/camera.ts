import { hostname } from "node:os";
import { type Browser, type BrowserContextOptions, expect, type Page } from "@playwright/test";
import type { Daemon } from "../../tests/support/daemon";
import { Phone } from "../../tests/support/phone";

/** Runs in the page. Puts a plain name for each one of this computer's, and a font like a phone's for Linux's. */
export function dress(names: [string, string][]) {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    for (const [real, plain] of names) node.nodeValue = node.nodeValue?.replaceAll(real, plain) ?? null;
  }
  for (const field of document.querySelectorAll("input")) {
    for (const [real, plain] of names)
      if (field.value.includes(real)) field.value = field.value.replace(real, plain);
  }
  const font = new CSSStyleSheet();
  font.replaceSync('html, body { font-family: Inter, "Noto Sans CJK KR", system-ui }');
  document.adoptedStyleSheets = [font];
}

/** One paired browser, which takes a picture of any address in any look. */
export class Camera {
  private constructor(
    readonly page: Page,
    private readonly daemon: Daemon,
  ) {}

  static async pair(browser: Browser, daemon: Daemon, options: BrowserContextOptions) {
    const page = await browser.newPage({ deviceScaleFactor: 2, reducedMotion: "reduce", ...options });
    await new Phone(page, daemon).open();
    return new Camera(page, daemon);
  }

  /** `ready` brings the screen to the state to show, and waits for it. */
  async shoot(hash: string, colorScheme: "light" | "dark", ready: (page: Page) => Promise<unknown>) {
    await this.page.emulateMedia({ colorScheme });
    await this.page.goto(`${this.daemon.url}/#${hash}`);
    return this.snap(ready);
  }

  /** Takes a picture of the screen that is open. */
  async snap(ready: (page: Page) => Promise<unknown>) {
    const { page, daemon } = this;
    await ready(page);
    const names: [string, string][] = [
      [daemon.root, "~"],
      [hostname(), "laptop"],
    ];
    await page.evaluate(dress, names);
    // That moved things, and an approval that moves is locked for a moment.
    await ready(page);
    const picture = await page.screenshot({ animations: "disabled" });
    await expect(page.locator("body")).not.toContainText(daemon.root);
    return picture;
  }
}
