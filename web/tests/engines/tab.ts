import { writeFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { By, type WebDriver } from "selenium-webdriver";

const PATIENCE = { timeout: 20_000 };

/** The app in a browser that WebDriver drives. Each action is tried again until the page lets it through. */
export class Tab {
  constructor(readonly driver: WebDriver) {}

  async open(url: string) {
    await this.driver.get(url);
    await this.watchForFaults();
  }

  async reload() {
    await this.expectNoFaults();
    // WebDriver's own refresh is a hard reload in Firefox, which bypasses the service worker.
    await this.driver.executeScript("location.reload()");
    await expect.poll(() => this.driver.executeScript("return 'faults' in window").catch(String)).toBe(false);
    await this.watchForFaults();
  }

  text(selector = "body") {
    return this.driver.executeScript<string>(
      (selector: string) =>
        Array.from(document.querySelectorAll<HTMLElement>(selector), (it) => it.textContent).join("\n"),
      selector,
    );
  }

  shows(text: string, selector?: string) {
    return expect.poll(() => this.text(selector)).toContain(text);
  }

  /** The last button or link whose text or label starts with `name`. An open sheet comes last in the page. */
  control(name: string) {
    const isNamed = `starts-with(normalize-space(), "${name}") or @aria-label = "${name}"`;
    return this.driver.findElement(By.xpath(`(//*[self::button or self::a][${isNamed}])[last()]`));
  }

  /** Clicks a control until `effect` holds, as the app ignores a tap on something that has only just appeared. */
  tap(name: string, effect: () => Promise<unknown>) {
    return expect(async () => {
      if (await effect()) return;
      await this.control(name).click();
      await expect.poll(effect, { message: `the effect of "${name}"`, timeout: 2_000 }).toBeTruthy();
    }).toPass(PATIENCE);
  }

  has = async (selector: string) => (await this.driver.findElements(By.css(selector))).length > 0;

  async type(selector: string, text: string) {
    await expect.poll(() => this.has(selector), `a field ${selector}`).toBe(true);
    await this.driver.findElement(By.css(selector)).sendKeys(text);
  }

  async send(text: string) {
    const field = ".composer textarea";
    await this.type(field, text);
    await this.tap("Send", async () => !(await this.driver.findElement(By.css(field)).getAttribute("value")));
  }

  /** Saves a screenshot among the test's results. */
  async photograph(name: string) {
    // A screenshot shows the last frame that was painted, which may be from before the page's last change.
    await this.driver.executeAsyncScript("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))");
    writeFileSync(test.info().outputPath(`${name}.png`), await this.driver.takeScreenshot(), "base64");
  }

  /** Photographs the screen, and fails if it scrolls sideways or the page has had an error. */
  async inspect(name: string) {
    await this.photograph(name);
    const overflowing = await this.driver.executeScript(() =>
      Array.from(document.querySelectorAll("body, .scroller, .rows, .approval, .sheet, .changed-file"))
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => box.className),
    );
    expect(overflowing, name).toEqual([]);
    await this.expectNoFaults();
  }

  private async expectNoFaults() {
    expect(await this.driver.executeScript("return window.faults")).toEqual([]);
  }

  /** WebKit's driver gives no console, so the page itself collects what goes wrong once it has loaded. */
  private watchForFaults() {
    return this.driver.executeScript(() => {
      const faults: string[] = [];
      Object.assign(window, { faults });
      addEventListener("error", ({ message }) => {
        // This one only says that a resize is reported a frame later, which depends on timing and loses nothing.
        if (!message.startsWith("ResizeObserver loop")) faults.push(message);
      });
      addEventListener("unhandledrejection", ({ reason }) => faults.push(String(reason)));
      addEventListener("securitypolicyviolation", (it) =>
        faults.push(`${it.violatedDirective} ${it.blockedURI}`),
      );
    });
  }
}
