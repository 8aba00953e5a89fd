/** Controls, zero-width and direction marks, and whatever passes for a space without being one. */
const UNSEEN = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,64})/u;

const codePoint = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** Text that a person must judge, with each character that could hide or reorder it spelled out. */
export function Exact({ text }: { text: string }) {
  const parts = text.split(UNSEEN);
  return (
    <>
      {parts.map((part, index) => (index % 2 ? <mark>{Array.from(part, codePoint).join(" ")}</mark> : part))}
    </>
  );
}
