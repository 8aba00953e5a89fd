import type { Frame, Locator, Page } from "@playwright/test";
import axe from "axe-core";
import type { Dictionary } from "../../../src/ui/i18n/en";
import { expect } from "../../support/fixtures";

/** Runs in the page. The boxes that cut off or spill their content, but for those that are meant to. */
function overflowing() {
  const MEANT = "input, select, textarea, .chip-list, .table";
  const spills = (box: Element) => {
    const { overflowX, textOverflow } = getComputedStyle(box);
    const hasEdge = overflowX !== "visible" || box.matches("button, .button, .card, .callout, dialog");
    return hasEdge && textOverflow !== "ellipsis" && box.scrollWidth > box.clientWidth + 1;
  };
  return [...document.querySelectorAll("html, body, body *")]
    .filter((box) => !box.matches(MEANT) && spills(box))
    .map(
      (box) => `overflow: ${box.localName}.${box.className} holds ${box.scrollWidth} in ${box.clientWidth}`,
    );
}

/** Runs in the page. */
async function seriousFaults() {
  const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({
    resultTypes: ["violations"],
  });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ target, any }) => `${id}: ${target} ${any[0]?.message ?? ""}`));
}

/** Runs in the page. */
function stopFading() {
  const still = new CSSStyleSheet();
  still.replaceSync("*, ::backdrop { transition: none !important; animation: none !important }");
  document.adoptedStyleSheets = [still];
}

/** Walks the app, or the widget's panel, in one language, and checks what it passes. */
export class Inspector {
  constructor(
    private readonly page: Page | Frame,
    private readonly t: Dictionary,
    private readonly origin: string,
  ) {}

  /** While a sheet is open, only it can be reached. */
  button(name: string | RegExp) {
    const reachable = this.page.locator("dialog[open], body:not(:has(dialog[open]))");
    return reachable.getByRole("button", { name, exact: true }).first();
  }

  press = (name: string | RegExp) => this.button(name).click();

  /** Checks the screen once it shows `sign`. A fault fails the test, but not before the rest is seen. */
  async check(place: string, sign: string | Locator) {
    const { page } = this;
    const shown = typeof sign === "string" ? page.getByText(sign) : sign;
    await expect(shown.filter({ visible: true }).first(), place).toBeVisible();
    // A first look can catch a control in mid-change, half disabled. A real fault stays.
    if ((await this.faults()).length) expect.soft(await this.faults(), place).toEqual([]);
  }

  async visit(hash: string, sign: string | Locator) {
    await this.page.goto(`${this.origin}/#${hash}`);
    await this.check(hash, sign);
  }

  async open(button: string | RegExp, sign: string | Locator) {
    await this.press(button);
    await this.check(`after ${button}`, typeof sign === "string" ? this.sheet.getByText(sign) : sign);
  }

  /** Opens a sheet, checks it and closes it. */
  async peek(button: string | RegExp, sign: string | Locator) {
    await this.open(button, sign);
    await this.close();
  }

  async close() {
    await this.press(this.t.close);
    await expect(this.sheet).toHaveCount(0);
  }

  private async faults() {
    const { page } = this;
    if (!(await page.evaluate(() => "axe" in window))) {
      await page.evaluate(axe.source);
      await page.evaluate(stopFading);
    }
    return [...(await page.evaluate(seriousFaults)), ...(await page.evaluate(overflowing))];
  }

  private get sheet() {
    return this.page.getByRole("dialog");
  }
}
