import type { SourceComponent, SourceLocation } from "../protocol";

export type FinderResult = {
  /** The project's own: the one that wrote the element, the one that wrote that one, and so on. */
  components: SourceComponent[];
  /** A library's component wrote the element, and the first of `components` uses it. */
  byLibrary?: boolean;
  note?: string;
};

/** Gives undefined for an element that its framework did not make. */
export type Finder = (element: Element, deadline: AbortSignal) => Promise<FinderResult | undefined>;

/** Whether a file is a package's, or one that a framework generates. */
export const isThirdParty = (path: string) =>
  /(^|[\\/])(node_modules|\.nuxt|\.svelte-kit|\.next)[\\/]/.test(path);

/** `Card` for `src/Card.vue`. */
export const stem = (path: string) => path.replace(/^.*[\\/]|\.\w+$/g, "");

/** The place of a character of a file's `text`, or the file alone. */
export function sourceAt(fileName: string, text: string, offset: number | undefined): SourceLocation {
  if (offset === undefined) return { fileName };
  const lines = text.slice(0, offset).split("\n");
  return { fileName, lineNumber: lines.length, columnNumber: (lines.at(-1)?.length ?? 0) + 1 };
}

export const only = <T>(items: T[]) => (items.length === 1 ? items[0] : undefined);
