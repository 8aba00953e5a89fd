const SECTION_CHARS = 1_000;

/**
 * Splits Markdown into sections between top-level blocks. Appending text never moves an earlier split, so while an
 * answer streams, only its last section is parsed again.
 */
export function sections(markdown: string): string[] {
  const found: string[] = [];
  let section = "";
  let fence = "";
  let afterBlank = false;
  for (const line of markdown.split("\n")) {
    if (!fence && afterBlank && /^\S/.test(line) && section.length >= SECTION_CHARS) {
      found.push(section);
      section = "";
    }
    section += `${line}\n`;
    afterBlank = line.trim() === "";

    const [, marks, rest] = line.match(/^\s*(`{3,}|~{3,})([^`]*)$/) ?? [];
    if (marks && !fence) fence = marks;
    else if (marks?.startsWith(fence) && !rest?.trim()) fence = "";
  }
  return [...found, section];
}
