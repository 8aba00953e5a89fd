import { originalPositionFor } from "@jridgewell/trace-mapping";
import type { SourceLocation } from "../protocol";
import { mapOf, read, viteAddress } from "./devServer";

/**
 * Corrects the location that React 18 recorded. Some versions of Vite's plugin add 19 lines to a file before its JSX is
 * compiled. The same record appears in the compiled code, so the source map gives the real line.
 */
export async function correctDebugSource(
  recorded: SourceLocation,
  deadline: AbortSignal,
): Promise<SourceLocation> {
  const { fileName, lineNumber = 0, columnNumber = 0 } = recorded;
  const url = viteAddress(fileName);
  if (!url) return { fileName, lineNumber, columnNumber };

  const code = (await read(url, deadline)) ?? "";
  const map = await mapOf(url, code, deadline);
  const index = code.search(new RegExp(`lineNumber: ${lineNumber},\\s*columnNumber: ${columnNumber}\\b`));
  if (!map || index < 0) return { fileName };

  const before = code.slice(0, index).split("\n");
  const mapped = originalPositionFor(map, { line: before.length, column: before.at(-1)?.length ?? 0 });
  const lines = map.sourcesContent?.[0]?.split("\n") ?? [];
  const line = [mapped.line ?? 0, lineNumber].find((line) => lines[line - 1]?.[columnNumber - 1] === "<");
  return line ? { fileName, lineNumber: line, columnNumber } : { fileName };
}
