import type { SourceComponent } from "../protocol";
import { type Finder, isThirdParty, stem } from "./finder";

type FilePosition = { file: string; line: number; column: number };
/** A Svelte block or component usage that encloses an element. */
type EnclosingBlock = FilePosition & { type: string; parent: EnclosingBlock | null };
/** Svelte 4 has `char` instead of `parent`, and counts lines from 0. */
type Meta = { loc: FilePosition & { char?: number }; parent?: EnclosingBlock | null };

export const fromSvelte: Finder = async (element: Element & { __svelte_meta?: Meta }) => {
  if (!element.__svelte_meta) return undefined;
  const { loc, parent } = element.__svelte_meta;

  const places: FilePosition[] = [{ ...loc, line: loc.line + (loc.char === undefined ? 0 : 1) }];
  for (let around = parent; around; around = around.parent) {
    // A snippet renders inside the component that receives it, but belongs to the file where it is written.
    if (around.type === "component" && around.file !== places.at(-1)?.file) places.push(around);
  }
  const components = places.filter(({ file }) => !isThirdParty(file)).map(component);
  return { components, byLibrary: isThirdParty(loc.file) };
};

function component({ file, line, column }: FilePosition): SourceComponent {
  return { name: stem(file), source: { fileName: file, lineNumber: line, columnNumber: column + 1 } };
}
