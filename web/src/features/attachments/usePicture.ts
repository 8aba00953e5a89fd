import { useEffect, useState } from "preact/hooks";

/** No SVG: opened from its blob address, it would run scripts in this origin. */
const RASTER = /^image\/(png|jpeg|gif|webp|avif)$/;

/** An address that shows a file, if it is a picture and `wanted`. Without one, it is listed like any other. */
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
