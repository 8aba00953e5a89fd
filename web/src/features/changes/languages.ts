import type { LanguageFn } from "lowlight";
import { baseName } from "../../ui/text/path";

/** Each grammar is fetched when first needed. A file name with no dot, such as Makefile, is matched whole. */
const LANGUAGES: [endings: string, load: () => Promise<{ default: LanguageFn }>][] = [
  ["sh bash zsh", () => import("highlight.js/lib/languages/bash")],
  ["c h", () => import("highlight.js/lib/languages/c")],
  ["cc cpp cxx hpp hh", () => import("highlight.js/lib/languages/cpp")],
  ["cs", () => import("highlight.js/lib/languages/csharp")],
  ["css", () => import("highlight.js/lib/languages/css")],
  ["dart", () => import("highlight.js/lib/languages/dart")],
  ["dockerfile", () => import("highlight.js/lib/languages/dockerfile")],
  ["ex exs", () => import("highlight.js/lib/languages/elixir")],
  ["go", () => import("highlight.js/lib/languages/go")],
  ["ini toml cfg", () => import("highlight.js/lib/languages/ini")],
  ["java", () => import("highlight.js/lib/languages/java")],
  ["js jsx mjs cjs", () => import("highlight.js/lib/languages/javascript")],
  ["json jsonc", () => import("highlight.js/lib/languages/json")],
  ["kt kts", () => import("highlight.js/lib/languages/kotlin")],
  ["lua", () => import("highlight.js/lib/languages/lua")],
  ["makefile mk", () => import("highlight.js/lib/languages/makefile")],
  ["md mdx", () => import("highlight.js/lib/languages/markdown")],
  ["php", () => import("highlight.js/lib/languages/php")],
  ["py pyi", () => import("highlight.js/lib/languages/python")],
  ["rb", () => import("highlight.js/lib/languages/ruby")],
  ["rs", () => import("highlight.js/lib/languages/rust")],
  ["scala", () => import("highlight.js/lib/languages/scala")],
  ["scss", () => import("highlight.js/lib/languages/scss")],
  ["sql", () => import("highlight.js/lib/languages/sql")],
  ["swift", () => import("highlight.js/lib/languages/swift")],
  ["ts tsx mts cts", () => import("highlight.js/lib/languages/typescript")],
  ["html xml svg vue svelte", () => import("highlight.js/lib/languages/xml")],
  ["yaml yml", () => import("highlight.js/lib/languages/yaml")],
];

export async function grammarFor(path: string) {
  const ending = baseName(path).toLowerCase().split(".").at(-1) ?? "";
  const [, load] = LANGUAGES.find(([endings]) => endings.split(" ").includes(ending)) ?? [];
  return (await load?.())?.default;
}
