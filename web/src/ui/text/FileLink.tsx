import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";

/** Opens the file viewer at a path, which may end in `:line`. It is null where there is no viewer, as in a widget. */
export const OpenFile = createContext<((path: string) => void) | null>(null);

export function FileLink({ path, children }: { path: string; children: ComponentChildren }) {
  const open = useContext(OpenFile);
  if (!open) return children;
  return (
    <button type="button" class="file-link" onClick={() => open(path)}>
      {children}
    </button>
  );
}
