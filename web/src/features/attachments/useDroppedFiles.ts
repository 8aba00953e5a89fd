import { useEffect, useState } from "preact/hooks";

/** Accepts files dropped anywhere on the page. Returns whether files are being dragged over it. */
export function useDroppedFiles(onFiles: (files: File[]) => void) {
  const [hovering, setHovering] = useState(false);
  useEffect(() => {
    const gone = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", handle: (files: File[]) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        // Otherwise the browser would leave the app to open the file.
        event.preventDefault();
        handle([...event.dataTransfer.files]);
      };
      document.addEventListener(type, listener, { signal: gone.signal });
    };
    on("dragover", () => setHovering(true));
    on("dragleave", () => setHovering(false));
    on("drop", (files) => {
      setHovering(false);
      onFiles(files);
    });
    return () => gone.abort();
  }, []);
  return hovering;
}
