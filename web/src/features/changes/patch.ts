import { parsePatch } from "diff";

/** A removed line has its old number, and any other its new one. */
export type PatchLine = {
  change: "added" | "removed" | "same";
  number: number;
  text: string;
  hunk: number;
  endsBare: boolean;
};

const CHANGES: Record<string, PatchLine["change"]> = { "+": "added", "-": "removed" };

/** The numbered lines of a unified diff's hunks, or null if it is no such thing. */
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

/** Carriage returns are noise, unless they are what changed. */
function changesLineEndings(lines: PatchLine[]) {
  const changed = lines.filter(({ change, endsBare }) => change !== "same" && !endsBare);
  return new Set(changed.map(({ text }) => text.endsWith("\r"))).size > 1;
}
