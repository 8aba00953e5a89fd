/** Claude refuses a longer side once a conversation has more than 20 pictures, and OpenAI's models shrink one. */
const MAX_SIDE = 2_000;
/** Claude's limit for one picture is 5 MB, and Base64 adds a third. */
const MAX_BYTES = 3_700_000;
/** A long screenshot can't be read if it is narrower than this, so it may stay longer than `MAX_SIDE`. */
const READABLE_SIDE = 600;
/** Claude refuses a longer side in any case. */
const LONGEST_SIDE = 8_000;
const JPEG_QUALITY = 0.85;
/** How much of each side is left after an attempt that had too many bytes. */
const SHRINK = 0.8;

/** The types that every major model takes. */
const ACCEPTED = /^image\/(png|jpeg|gif|webp)$/;

let previous: Promise<unknown> = Promise.resolve();

/** Returns a picture that models accept. One that they accept already, or that can't be decoded, is returned as it is. */
export function scalePicture(file: File): Promise<File> {
  // An SVG is text that the agent can read and edit.
  if (file.type === "image/svg+xml") return Promise.resolve(file);
  // Pictures are scaled one at a time, because a phone hasn't the memory for ten decoded photos.
  const scaled = previous.then(() => scale(file)).catch(() => file);
  previous = scaled;
  return scaled;
}

async function scale(file: File) {
  // The bitmap is turned as the photo's EXIF data says, which the new file won't have.
  const picture = await createImageBitmap(file);
  try {
    let ratio = ratioToFit(picture);
    if (ratio === 1 && file.size <= MAX_BYTES && ACCEPTED.test(file.type)) return file;
    for (; ; ratio *= SHRINK) {
      const bytes = await encode(draw(picture, ratio), file.type);
      if (bytes.size <= MAX_BYTES) return new File([bytes], nameFor(file, bytes.type), { type: bytes.type });
    }
  } finally {
    picture.close();
  }
}

function ratioToFit({ width, height }: ImageBitmap) {
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  return Math.min(1, LONGEST_SIDE / long, Math.max(MAX_SIDE / long, READABLE_SIDE / short));
}

function draw(picture: ImageBitmap, ratio: number) {
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(picture.width * ratio));
  canvas.height = Math.max(1, Math.round(picture.height * ratio));
  const context = canvas.getContext("2d");
  if (!context) throw new Error("The browser has no room for a canvas.");
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return context;
}

/** PNG keeps transparency, and a screenshot's text sharp. A photo is much smaller as a JPEG. */
async function encode(context: CanvasRenderingContext2D, originalType: string) {
  if (originalType !== "image/jpeg" && isTransparent(context)) return toBlob(context, "image/png");
  const sharp = originalType === "image/png" ? await toBlob(context, "image/png") : undefined;
  return sharp && sharp.size <= MAX_BYTES ? sharp : toBlob(context, "image/jpeg");
}

function isTransparent(context: CanvasRenderingContext2D) {
  const { data } = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  for (let alpha = 3; alpha < data.length; alpha += 4) if (data[alpha] !== 255) return true;
  return false;
}

const toBlob = ({ canvas }: CanvasRenderingContext2D, type: string) =>
  new Promise<Blob>((resolve, reject) =>
    canvas.toBlob(
      (blob) => (blob ? resolve(blob) : reject(new Error("Encoding failed."))),
      type,
      JPEG_QUALITY,
    ),
  );

/** The daemon takes a file's type from its name. */
const nameFor = (original: File, type: string) =>
  original.type === type
    ? original.name
    : `${original.name.replace(/\.\w+$/, "")}.${type === "image/png" ? "png" : "jpg"}`;
