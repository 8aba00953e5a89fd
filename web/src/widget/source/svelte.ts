import type { Component } from "../protocol";
import { type Finder, isForeign, stem } from "./finder";

type Place = { file: string; line: number; column: number };
/** A block, or the use of a component, around an element. */
type Around = Place & { type: string; parent: Around | null };
/** Svelte 4 has `char` in place of `parent`, and counts lines from 0. */
type Meta = { loc: Place & { char?: number }; parent?: Around | null };

export const fromSvelte: Finder = async (element: Element & { __svelte_meta?: Meta }) => {
  if (!element.__svelte_meta) return undefined;
  const { loc, parent } = element.__svelte_meta;

  const places: Place[] = [{ ...loc, line: loc.line + (loc.char === undefined ? 0 : 1) }];
  for (let around = parent; around; around = around.parent) {
    // A snippet is drawn inside the component that it is given to, but belongs to the file that wrote it.
    if (around.type === "component" && around.file !== places.at(-1)?.file) places.push(around);
  }
  const components = places.filter(({ file }) => !isForeign(file)).map(component);
  return { components, byLibrary: isForeign(loc.file) };
};

function component({ file, line, column }: Place): Component {
  return { name: stem(file), source: { fileName: file, lineNumber: line, columnNumber: column + 1 } };
}
