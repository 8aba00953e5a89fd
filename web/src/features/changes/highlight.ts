import { createLowlight } from "lowlight";
import { grammarFor } from "./languages";
import type { PatchLine } from "./patch";

/** Highlighting a minified line or a large diff can take seconds, so text beyond these limits stays plain. */
const LINE_CHARS = 1_000;
const TOTAL_CHARS = 200_000;

export type Token = { text: string; scope?: string };
type Node = ReturnType<typeof lowlight.highlight>["children"][number];

const lowlight = createLowlight();

/** Returns the syntax tokens of each line that could be highlighted. */
export async function highlight(path: string, lines: PatchLine[]) {
  const tokens = new Map<PatchLine, Token[]>();
  const grammar = await grammarFor(path);
  if (!grammar) return tokens;
  lowlight.register("file", grammar);

  // A comment or string may span lines, so the old and the new side of a hunk are each highlighted as one text.
  for (const hunk of hunksWithinLimit(lines)) {
    const hasOldSide = hunk.some(({ change }) => change === "removed");
    for (const otherSide of hasOldSide ? ["added", "removed"] : ["removed"]) {
      const side = hunk.filter(({ change }) => change !== otherSide);
      const tree = lowlight.highlight("file", side.map(({ text }) => text).join("\n"));
      const split = splitLines(tree.children.flatMap((node) => flatten(node)));
      for (const [index, line] of side.entries()) tokens.set(line, split[index] ?? [{ text: line.text }]);
    }
  }
  return tokens;
}

function hunksWithinLimit(lines: PatchLine[]) {
  const hunks = new Map<number, PatchLine[]>();
  let spent = 0;
  for (const line of lines) {
    if (line.text.length > LINE_CHARS) continue;
    spent += line.text.length;
    if (spent > TOTAL_CHARS) break;
    if (!hunks.has(line.hunk)) hunks.set(line.hunk, []);
    hunks.get(line.hunk)?.push(line);
  }
  return hunks.values();
}

function flatten(node: Node, scope?: string): Token[] {
  if (node.type === "text") return [{ text: node.value, scope }];
  if (node.type !== "element") return [];
  const [own] = node.properties.className as string[];
  return node.children.flatMap((child) => flatten(child, own));
}

function splitLines(tokens: Token[]) {
  const lines: Token[][] = [[]];
  for (const { text, scope } of tokens) {
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1)?.push({ text: part, scope });
    }
  }
  return lines;
}
