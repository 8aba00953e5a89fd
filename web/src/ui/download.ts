/** A browser may read the address some time after the click. */
const KEPT_MS = 60_000;

/** Saves bytes as a file. They lose their type, so that no browser opens them as a page of this origin. */
export function download(bytes: Blob, name: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}
