import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures";

/** Paints the left half red and the right half blue, or leaves the right half transparent. */
async function paint(page: Page, type: string, width: number, height: number, isHalfClear = false) {
  const url = await page.evaluate(
    ([type, width, height, isHalfClear]) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
      pen.fillStyle = "blue";
      if (!isHalfClear) pen.fillRect(0, 0, width, height);
      pen.fillStyle = "red";
      pen.fillRect(0, 0, width / 2, height);
      return canvas.toDataURL(type);
    },
    [type, width, height, isHalfClear] as const,
  );
  return Buffer.from(url.replace(/.*,/, ""), "base64");
}

/** Adds the EXIF data with which a phone says that it was held upright: turn the picture clockwise. */
function heldUpright(jpeg: Buffer) {
  const exif = "ffe10022 457869660000 4d4d002a00000008 0001 0112000300000001 00060000 00000000";
  return Buffer.concat([jpeg.subarray(0, 2), Buffer.from(exif.replaceAll(" ", ""), "hex"), jpeg.subarray(2)]);
}

/** A picture's size, and the colours of its top right and bottom right corners. */
const measure = (page: Page, bytes: Buffer) =>
  page.evaluate(async (base64) => {
    const picture = await createImageBitmap(
      new Blob([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))]),
    );
    const { width, height } = picture;
    const pen = new OffscreenCanvas(width, height).getContext("2d") as OffscreenCanvasRenderingContext2D;
    pen.drawImage(picture, 0, 0);
    const colours = [0, height - 1].map((y) => {
      const [red = 0, , , alpha] = pen.getImageData(width - 1, y, 1, 1).data;
      return alpha ? (red > 128 ? "red" : "blue") : "clear";
    });
    return `${width}×${height} ${colours}`;
  }, bytes.toString("base64"));

test("a large picture is scaled down, upright and as clear as it was, and no other is changed", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  const overTheUploadLimit = Buffer.alloc(21 * 2 ** 20);
  const photo = Buffer.concat([heldUpright(await paint(page, "image/jpeg", 4000, 3000)), overTheUploadLimit]);
  const small = await paint(page, "image/png", 800, 600);
  const broken = Buffer.from("No browser can decode this");
  await page.locator("input[type=file]").setInputFiles([
    { name: "photo.jpeg", mimeType: "image/jpeg", buffer: photo },
    { name: "logo.webp", mimeType: "image/webp", buffer: await paint(page, "image/webp", 3000, 1500, true) },
    { name: "page.png", mimeType: "image/png", buffer: await paint(page, "image/png", 1200, 6000) },
    { name: "small.png", mimeType: "image/png", buffer: small },
    { name: "odd.heic", mimeType: "image/heic", buffer: broken },
  ]);
  await phone.button("Send").tap();
  await expect(phone.messages).toHaveText("ok");

  const sent = (await daemon.prompts(session))[0]?.attachments ?? [];
  expect(sent.map(({ name }) => name)).toEqual([
    "photo.jpeg",
    "logo.png",
    "page.png",
    "small.png",
    "odd.heic",
  ]);
  const kept = readdirSync(daemon.root, { recursive: true, encoding: "utf8" });
  const files = sent.map(({ id, name }) =>
    readFileSync(join(daemon.root, kept.find((path) => path.endsWith(join(id, name))) ?? name)),
  );
  expect(await Promise.all(files.slice(0, 3).map((file) => measure(page, file)))).toEqual([
    "1500×2000 red,blue",
    "2000×1000 clear,clear",
    "600×3000 blue,blue",
  ]);
  expect(files.slice(3)).toEqual([small, broken]);
});
