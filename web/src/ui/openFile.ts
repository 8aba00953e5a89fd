import { createContext } from "preact";

/** Opens the file viewer at a path, which may end in `:line`. It is null where there is no viewer, as in a widget. */
export const OpenFile = createContext<((path: string) => void) | null>(null);
