import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { lazySheet } from "../../ui/lazy";
import { OpenFile } from "../../ui/openFile";

const FileSheet = lazySheet(async () => (await import("./FileSheet")).FileSheet);

/** Lets the paths on a session's screen be opened. The viewer is a sheet, so the screen below keeps its place. */
export function WithFileViewer({ id, children }: { id: string; children: ComponentChildren }) {
  const [link, open] = useState<string>();
  return (
    <OpenFile.Provider value={open}>
      {children}
      {link !== undefined && <FileSheet id={id} link={link} onClose={() => open(undefined)} />}
    </OpenFile.Provider>
  );
}
