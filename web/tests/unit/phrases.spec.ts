import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { REPOSITORY } from "../support/daemon";

const read = (file: string) => readFileSync(join(REPOSITORY, file), "utf8");
const korean: Record<string, string> = JSON.parse(read("web/src/ui/i18n/ko/daemon.json"));
const namesIn = (text: string) => [...new Set(text.match(/(?<=\{)\w+(?=(:\?)?\})/g))].sort();

/** Each code that the daemon can give, with its English. A code may be written in several places. */
function englishByCode() {
  const sources = readdirSync(join(REPOSITORY, "src"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".rs") && !name.startsWith("base/phrase/"))
    .map((name) => read(join("src", name)));
  const calls = sources.flatMap((source) => [
    ...source.matchAll(/phrase!\(\s*(\w+),\s*"((?:[^"\\]|\\.)*)"/gs),
  ]);
  const phrases = calls.map(([, code, text]) => [code, text.replace(/\\\n\s*/g, "")]);
  // A caveat is named for the first preset that has it.
  const presets = [
    ...read("src/config/presets.toml").matchAll(/^\[([\w-]+)\]\n(?:[^[\n].*\n|\n)*?caveat = (.*)/gm),
  ];
  const caveats = presets
    .sort(([, one], [, other]) => one.localeCompare(other))
    .filter(([, , text], index) => presets.findIndex((other) => other[2] === text) === index)
    .map(([, id, text]) => [`caveat_${id}`, text]);
  const english = new Map([
    ["joined", new Set(["{parts}"])],
    ["moment", new Set(["{at}"])],
  ]);
  for (const [code, text] of [...phrases, ...caveats])
    english.set(code, (english.get(code) ?? new Set()).add(text));
  return english;
}

test("each of the daemon's codes has one English sentence, and a Korean one with the same values", () => {
  const english = englishByCode();
  expect(english.size).toBeGreaterThan(500);
  expect([...english].filter(([, texts]) => texts.size > 1)).toEqual([]);

  const wanted = Object.fromEntries([...english].map(([code, [text]]) => [code, namesIn(text)]));
  expect(Object.fromEntries(Object.entries(korean).map(([code, text]) => [code, namesIn(text)]))).toEqual(
    wanted,
  );
});

test("no Korean sentence is left in English", () => {
  const hasWords = (text: string) => /[a-z]/i.test(text.replace(/\{\w+\}|`[^`]*`/g, ""));
  expect(Object.values(korean).filter((text) => hasWords(text) && !/[가-힣]/.test(text))).toEqual([]);
});
