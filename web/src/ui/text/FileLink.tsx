import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { OpenFile } from "../openFile";

export function FileLink({ path, children }: { path: string; children: ComponentChildren }) {
  const open = useContext(OpenFile);
  if (!open) return children;
  return (
    <button type="button" class="file-link" onClick={() => open(path)}>
      {children}
    </button>
  );
}
