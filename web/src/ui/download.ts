/** The blob URL is kept this long, because a browser may read it some time after the click. */
const KEPT_MS = 60_000;

/** Saves a blob as a file. Its MIME type is dropped, so that no browser opens it as a page in the app's origin. */
export function download(bytes: Blob, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}
