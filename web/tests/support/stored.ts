import type { Page } from "@playwright/test";

/** Everything that the app keeps in the browser's storage, as one text. */
export const stored = async (page: Page) =>
  JSON.stringify((await page.context().storageState({ indexedDB: true })).origins);
