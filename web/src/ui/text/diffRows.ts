// The package's main entry would add its word and JSON diffs to the first load.
import { structuredPatch } from "diff/lib/patch/create.js";

const TIMEOUT_MS = 150;

export type DiffRow = { change: "added" | "removed" | "same" | "gap"; text: string };

const CHANGES: Record<string, DiffRow["change"]> = { "+": "added", "-": "removed", " ": "same" };

/** Compares two texts, and returns the changed lines with three lines of context around them. */
export function diffRows(before: string, after: string): DiffRow[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: TIMEOUT_MS });
  // The comparison timed out. Showing every line as removed and then added is still a correct diff.
  if (!patch) return [...everyLine("removed", before), ...everyLine("added", after)];

  const rows: DiffRow[] = [];
  for (const hunk of patch.hunks) {
    if (rows.length) rows.push({ change: "gap", text: "" });
    for (const line of hunk.lines) {
      const change = CHANGES[line.charAt(0)];
      if (change) rows.push({ change, text: line.slice(1).replace(/\r$/, "") });
    }
  }
  return rows;
}

function everyLine(change: DiffRow["change"], text: string): DiffRow[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines.map((text) => ({ change, text }));
}
