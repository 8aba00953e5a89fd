import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "@playwright/test";
import ts from "typescript";

const SRC = fileURLToPath(new URL("../../src/", import.meta.url));

/** The folders of `src`, in order. Each may import only from itself and from those before it. */
const LAYERS = ["api", "data", "ui", "features", "widget", "worker"];
const ENTRY_POINT = "main.tsx";

/** Both are paths of files, relative to `src`. */
type Import = { from: string; to: string };

/** The relative paths that a module imports in any way: statically, dynamically, as a type or by re-exporting. */
function relativeSpecifiers(file: string, code: string) {
  const found: string[] = [];
  function visit(node: ts.Node) {
    let specifier: ts.Node | undefined;
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) specifier = node.moduleSpecifier;
    if (ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument)) specifier = node.argument.literal;
    if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword)
      specifier = node.arguments[0];
    if (specifier && ts.isStringLiteralLike(specifier)) found.push(specifier.text);
    ts.forEachChild(node, visit);
  }
  visit(ts.createSourceFile(file, code, ts.ScriptTarget.Latest));
  return found.filter((specifier) => specifier.startsWith("."));
}

function importsInSrc(): Import[] {
  const modules = readdirSync(SRC, { recursive: true, encoding: "utf8" }).filter((it) => /\.tsx?$/.test(it));
  return modules.flatMap((from) =>
    relativeSpecifiers(from, readFileSync(SRC + from, "utf8"))
      .map((specifier) => posix.join(posix.dirname(from), specifier))
      // The generated API types are outside `src`.
      .filter((path) => !path.startsWith("../"))
      .map((path) => ({ from, to: existsSync(`${SRC}${path}/index.ts`) ? `${path}/index.ts` : path })),
  );
}

const describe = ({ from, to }: Import) => `${from} imports ${to}`;

function wrongWay(imports: Import[]) {
  const rank = (path: string) => (path.includes("/") ? LAYERS.indexOf(path.replace(/\/.*/, "")) : Infinity);
  return imports.filter(({ from, to }) => rank(to) > rank(from)).map(describe);
}

/**
 * The two sibling folders between which an import goes: `features/a/x/one` to `features/b/two` goes from
 * `features/a` to `features/b`. The files directly inside a folder count as one more of its subfolders.
 */
function siblingsOf({ from, to }: Import) {
  const [source, target] = [from, to].map((path) => path.split("/").slice(0, -1)) as [string[], string[]];
  let depth = 0;
  while (depth < source.length && source[depth] === target[depth]) depth++;
  const sibling = (folders: string[]) => [...folders.slice(0, depth), folders[depth] ?? "."].join("/");
  return { source: sibling(source), target: sibling(target) };
}

/** The imports that are part of a ring of folders, however long. */
function inRings(imports: Import[]) {
  const edges = imports.map((it) => ({ ...it, ...siblingsOf(it) })).filter((it) => it.source !== it.target);
  function reachableFrom(start: string) {
    const reached = new Set([start]);
    // Iterating over a set also visits the members that are added meanwhile.
    for (const folder of reached)
      for (const edge of edges) if (edge.source === folder) reached.add(edge.target);
    return reached;
  }
  return edges.filter(({ source, target }) => reachableFrom(target).has(source)).map(describe);
}

test("src holds only the layers and the entry point", () => {
  const entries = readdirSync(SRC).filter((name) => !name.startsWith("."));
  expect(entries.sort()).toEqual([...LAYERS, ENTRY_POINT].sort());
});

test("no import points to a later layer", () => {
  const imports = importsInSrc();
  expect(imports).toContainEqual({ from: ENTRY_POINT, to: "ui/styles/index.ts" });
  expect(wrongWay(imports)).toEqual([]);
});

test("no folders import each other in a ring", () => {
  expect(inRings(importsInSrc())).toEqual([]);
});

test("the checks see every kind of import", () => {
  const code = `
    import { a } from "./static";
    import type { B } from "./type";
    import "./style.css";
    import { h } from "preact";
    export { c } from "./exported";
    type D = import("./inline").D;
    const view = <p>Don't import "./text" {lazy(() => import("./dynamic"))}</p>;`;
  expect(relativeSpecifiers("view.tsx", code)).toEqual(
    ["static", "type", "style.css", "exported", "inline", "dynamic"].map((name) => `./${name}`),
  );
});

test("the checks catch a wrong direction and each shape of ring", () => {
  const imports = (...pairs: [string, string][]) => pairs.map(([from, to]) => ({ from, to }));

  const layered = imports(["ui/a", "data/b"], ["data/b", "ui/a"], ["api/c", "main"], ["main", "worker/d"]);
  expect(wrongWay(layered)).toEqual(["data/b imports ui/a", "api/c imports main"]);

  const chain = imports(["features/a/x", "features/b/x"], ["features/b/y", "features/c/deep/x"]);
  expect(inRings(chain)).toEqual([]);
  expect(inRings([...chain, ...imports(["features/c/y", "features/a/y"])])).toHaveLength(3);
  expect(inRings(imports(["ui/a", "ui/text/b"], ["ui/text/c", "ui/d"]))).toHaveLength(2);
});
