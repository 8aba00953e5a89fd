import { parsePatch } from "diff/lib/patch/parse.js";

/** A line of a diff. `number` is the old line number for a removed line, and the new one for any other. */
export type PatchLine = {
  change: "added" | "removed" | "same";
  number: number;
  text: string;
  hunk: number;
  endsBare: boolean;
};

const CHANGES: Record<string, PatchLine["change"]> = { "+": "added", "-": "removed" };

/** Parses a unified diff into numbered lines. Returns null if the text is not a valid diff. */
export function readPatch(patch: string): PatchLine[] | null {
  const hunks = hunksOf(patch);
  if (!hunks) return null;
  const lines = hunks.flatMap(({ oldStart, newStart, lines }, hunk) => {
    let [before, after] = [oldStart, newStart];
    return lines.flatMap((line, index): PatchLine[] => {
      if (line.startsWith("\\")) return [];
      const change = CHANGES[line.charAt(0)] ?? "same";
      const number = change === "removed" ? before : after;
      if (change !== "added") before++;
      if (change !== "removed") after++;
      return [
        { change, number, text: line.slice(1), hunk, endsBare: lines[index + 1]?.startsWith("\\") ?? false },
      ];
    });
  });
  return changesLineEndings(lines)
    ? lines
    : lines.map((line) => ({ ...line, text: line.text.replace(/\r$/, "") }));
}

function hunksOf(patch: string) {
  try {
    return parsePatch(patch).flatMap(({ hunks }) => hunks);
  } catch {
    return null;
  }
}

/** Whether the changed lines mix CRLF and LF. Carriage returns are shown only then, as they may be the change. */
function changesLineEndings(lines: PatchLine[]) {
  const changed = lines.filter(({ change, endsBare }) => change !== "same" && !endsBare);
  return new Set(changed.map(({ text }) => text.endsWith("\r"))).size > 1;
}
