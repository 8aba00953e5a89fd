/** Matches control, zero-width and direction characters, and those that only look like a space. */
const INVISIBLE = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,64})/u;
/** More `<mark>` elements than this take seconds to lay out, so the code points are then shown as plain text. */
const MAX_MARKS = 500;

const codePoint = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

const spell = (run: string) => Array.from(run, codePoint).join(" ");

/** Shows text that the user must judge. Characters that could hide or reorder it are shown as code points. */
export function ExactText({ text }: { text: string }) {
  // The odd parts are runs of invisible characters.
  const parts = text.split(INVISIBLE);
  if (parts.length > 2 * MAX_MARKS)
    return parts.map((part, index) => (index % 2 ? `<${spell(part)}>` : part)).join("");
  return parts.map((part, index) => (index % 2 ? <mark>{spell(part)}</mark> : part));
}
