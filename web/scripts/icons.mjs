// Draws the PNG icons in public/ from icon.svg. Run it after changing that: `CHROMIUM=PATH node scripts/icons.mjs`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "@playwright/test";

const folder = join(import.meta.dirname, "../public");
const rounded = readFileSync(join(folder, "icon.svg"), "utf8");
const GREEN = "#0b6e5f";

// A platform that cuts its own shape needs colour to the edges, and a maskable icon a margin too.
const ICONS = {
  "icon-192.png": { size: 192 },
  "icon-512.png": { size: 512 },
  "icon-maskable-512.png": { size: 512, background: GREEN, margin: 10 },
  "apple-touch-icon.png": { size: 180, background: GREEN },
  "badge-96.png": { size: 96, svg: rounded.replace(/<rect.*\/>/, "") },
};

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const page = await browser.newPage();
for (const [name, { size, background = "none", margin = 0, svg = rounded }] of Object.entries(ICONS)) {
  await page.setViewportSize({ width: size, height: size });
  await page.setContent(
    `<body style="margin: ${margin}vw; overflow: hidden; background: ${background}">${svg}`,
  );
  await page.screenshot({ path: join(folder, name), omitBackground: true });
}
await browser.close();
