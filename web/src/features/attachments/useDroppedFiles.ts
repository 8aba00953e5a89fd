import { useEffect, useState } from "preact/hooks";

/** Takes files that are dropped anywhere on the page, and tells whether some are held over it. */
export function useDroppedFiles(onFiles: (files: File[]) => void) {
  const [hovering, setHovering] = useState(false);
  useEffect(() => {
    const gone = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", handle: (files: File[]) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        // Or the browser would leave the app to show the file.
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
