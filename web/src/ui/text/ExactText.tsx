/** Controls, zero-width and direction marks, and whatever passes for a space without being one. */
const INVISIBLE = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,64})/u;
/** More marks than this take seconds to lay out, so they are spelled in plain text. */
const MAX_MARKS = 500;

const codePoint = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

const spell = (run: string) => Array.from(run, codePoint).join(" ");

/** Text that a person must judge, with each character that could hide or reorder it spelled out. */
export function ExactText({ text }: { text: string }) {
  // Every second part is a run of unseen characters.
  const parts = text.split(INVISIBLE);
  if (parts.length > 2 * MAX_MARKS)
    return parts.map((part, index) => (index % 2 ? `<${spell(part)}>` : part)).join("");
  return parts.map((part, index) => (index % 2 ? <mark>{spell(part)}</mark> : part));
}
