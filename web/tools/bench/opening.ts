import type { Browser } from "@playwright/test";
import type { Daemon } from "../../tests/support/daemon";
import { Phone } from "../../tests/support/phone";
import { LAST_WORDS } from "./history";

/** Runs in the page. Leaves a mark once `words` have been painted on the screen. */
function markWhenShown(words: string) {
  requestAnimationFrame(function look() {
    const last = [...document.querySelectorAll("[role=log] .markdown")].at(-1);
    const shown = last?.textContent === words && last.getBoundingClientRect().bottom <= innerHeight;
    if (shown) setTimeout(() => performance.mark("shown"));
    else requestAnimationFrame(look);
  });
}

/** Milliseconds from loading a session's address to its last words, on a phone that has never seen it. */
export async function timeOpening(browser: Browser, daemon: Daemon, session: string) {
  const page = await browser.newPage();
  await new Phone(page, daemon).open();
  await page.goto("about:blank");
  await page.addInitScript(markWhenShown, LAST_WORDS);
  await page.goto(`${daemon.url}/#/sessions/${session}`);
  const shown = await page.waitForFunction(() => performance.getEntriesByName("shown")[0]?.startTime);
  const milliseconds = Number(await shown.jsonValue());
  await page.close();
  return milliseconds;
}
