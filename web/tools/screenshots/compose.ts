import { writeFileSync } from "node:fs";
import type { Browser } from "@playwright/test";

interface Layout {
  /** Of each picture, in pixels. */
  width: number;
  radius: number;
}

/** Runs in a page. Draws the pictures in a row of rounded frames, on nothing, and gives the WebP in base64. */
async function draw({ sources, width, radius }: Layout & { sources: string[] }) {
  const GAP = 28;
  const EDGE = 2;
  const images = await Promise.all(
    sources.map(async (url) => createImageBitmap(await (await fetch(url)).blob())),
  );
  const height = Math.round(Math.max(...images.map((image) => (image.height * width) / image.width)));
  const canvas = document.createElement("canvas");
  canvas.width = images.length * (width + GAP) - GAP + 2 * EDGE;
  canvas.height = height + 2 * EDGE;
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("This browser can't draw");
  Object.assign(pen, { imageSmoothingQuality: "high", strokeStyle: "#8b8e96", lineWidth: 2 * EDGE });

  images.forEach((image, index) => {
    const left = EDGE + index * (width + GAP);
    pen.save();
    pen.beginPath();
    pen.roundRect(left, EDGE, width, height, radius);
    pen.stroke();
    pen.clip();
    pen.drawImage(image, left, EDGE, width, height);
    pen.restore();
  });
  return canvas.toDataURL("image/webp", 0.9).replace(/.*,/, "");
}

export async function compose(browser: Browser, file: string, pictures: Buffer[], layout: Layout) {
  const page = await browser.newPage();
  const sources = pictures.map((picture) => `data:image/png;base64,${picture.toString("base64")}`);
  writeFileSync(file, await page.evaluate(draw, { sources, ...layout }), "base64");
  await page.close();
}
