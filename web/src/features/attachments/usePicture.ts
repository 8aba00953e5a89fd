import { useEffect, useState } from "preact/hooks";

/** SVG is excluded, because one opened from its blob URL could run scripts in the app's origin. */
const RASTER = /^image\/(png|jpeg|gif|webp|avif)$/;

/** Returns a blob URL for an image once it is `wanted`. Returns undefined for other files, or if loading fails. */
export function usePicture(type: string, read: () => Promise<Blob> | Blob, wanted = true) {
  const [address, setAddress] = useState<string>();
  useEffect(() => {
    if (!wanted || !RASTER.test(type)) return;
    const made = (async () => URL.createObjectURL(new Blob([await read()], { type })))();
    made.then(setAddress, () => {});
    return () => void made.then(URL.revokeObjectURL, () => {});
  }, [wanted]);
  return address;
}
