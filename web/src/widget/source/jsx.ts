import type { SourceLocation } from "../protocol";
import { only, sourceAt } from "./finder";
import type { OriginalFile, StackResolver } from "./stackFrame";

/** What React 19 knows of the JSX that made a node. */
export type JsxRecord = {
  /** Undefined for a component. */
  tag?: string;
  stack?: Error | null;
  /** Whether `stack` is of the JSX that is on screen, rather than one that was before. */
  isCurrent: boolean;
  /** The stack of the first JSX inside the one on screen. */
  child?: Error;
};

/** Checks each place against the file's text, since the dev server's maps may be newer than the page's code. */
export async function sourceOfJsx(
  record: JsxRecord,
  owner: string,
  originals: StackResolver,
): Promise<SourceLocation | "foreign" | undefined> {
  const original = await originals.resolve(record.stack, owner);
  if (!original || original === "foreign") return original;

  const { fileName, text, offset } = original;
  const opening = new RegExp(record.tag ? `<${record.tag}(?=[\\s/>])` : "<(?=[A-Z]|\\w+\\.)", "g");
  const starts = [...text.matchAll(opening)].map(({ index }) => index);
  if (record.isCurrent && offset !== undefined) {
    // `<Tag>` may stand for any element.
    const isOpening = starts.includes(offset) || /^<[A-Z]/.test(text.slice(offset, offset + 2));
    return sourceAt(fileName, text, isOpening ? offset : undefined);
  }

  const child = await originals.resolve(record.child, owner);
  const around = typeof child === "object" && child.fileName === fileName ? openingBefore(child) : undefined;
  if (around !== undefined && starts.includes(around)) return sourceAt(fileName, text, around);
  // A tag's name in quotes may be what a `<Tag>` stands for.
  const isNamed =
    record.tag && new RegExp(`["'\`]${record.tag}["'\`]`).test(text.replace(/\btype="\w+"/g, ""));
  return sourceAt(fileName, text, isNamed ? undefined : only(starts));
}

/** Where the tag starts that is still open at a piece of JSX, with no other tag in between. */
function openingBefore({ text, offset }: OriginalFile) {
  if (offset === undefined || text[offset] !== "<") return undefined;
  const start = text.lastIndexOf("<", offset - 1);
  return text.slice(start, offset).includes("/>") ? undefined : start;
}
