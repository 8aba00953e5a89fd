import type { SourceLocation } from "../protocol";
import { only, sourceAt } from "./finder";
import type { OriginalFile, StackResolver } from "./stackFrame";

/** What React 19 records about the JSX expression that created a node. */
export type JsxRecord = {
  /** The HTML tag's name, or undefined if the JSX is a component. */
  tag?: string;
  stack?: Error | null;
  /** Whether `stack` belongs to the JSX that is rendered now, rather than to an earlier render. */
  isCurrent: boolean;
  /** The stack of the first child of the JSX that is rendered now. */
  child?: Error;
};

/** Locates a JSX expression. It checks the file's text, as the source maps may be newer than the running code. */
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
    // A capitalized tag, such as `<Tag>`, may be a variable that holds any HTML tag's name.
    const isOpening = starts.includes(offset) || /^<[A-Z]/.test(text.slice(offset, offset + 2));
    return sourceAt(fileName, text, isOpening ? offset : undefined);
  }

  const child = await originals.resolve(record.child, owner);
  const around = typeof child === "object" && child.fileName === fileName ? openingBefore(child) : undefined;
  if (around !== undefined && starts.includes(around)) return sourceAt(fileName, text, around);
  // If the tag's name appears in quotes, a `<Tag>` variable may have rendered it, so the line is uncertain.
  const isNamed =
    record.tag && new RegExp(`["'\`]${record.tag}["'\`]`).test(text.replace(/\btype="\w+"/g, ""));
  return sourceAt(fileName, text, isNamed ? undefined : only(starts));
}

/** Returns the offset of the tag just before a child's JSX, unless that tag is self-closing. */
function openingBefore({ text, offset }: OriginalFile) {
  if (offset === undefined || text[offset] !== "<") return undefined;
  const start = text.lastIndexOf("<", offset - 1);
  return text.slice(start, offset).includes("/>") ? undefined : start;
}
