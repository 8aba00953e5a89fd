import { expect, test } from "@playwright/test";
import { highlight } from "../../src/features/changes/highlight";
import { readPatch } from "../../src/features/changes/patch";

const numbered = (patch: string) =>
  readPatch(patch)?.map(({ change, number, text }) => `${change} ${number} ${text}`);

test("each hunk counts its own lines, even those that look like headers", () => {
  expect(numbered("@@ -1,2 +1,2 @@\n a\n--- b\n+++ c\n@@ -9,0 +10 @@ fn\n+d\n")).toEqual([
    "same 1 a",
    "removed 2 -- b",
    "added 2 ++ c",
    "added 10 d",
  ]);
});

test("a missing last newline belongs to its line", () => {
  const lines = readPatch("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n");
  expect(lines?.map(({ endsBare }) => endsBare)).toEqual([true, false]);
});

test("carriage returns show only where they are the change", () => {
  expect(numbered("@@ -1 +1 @@\n-a\r\n+b\r\n")).toEqual(["removed 1 a", "added 1 b"]);
  expect(numbered("@@ -1 +1 @@\n-a\r\n+a\n")).toEqual(["removed 1 a\r", "added 1 a"]);
});

test("what is no patch is not read as one", () => {
  expect(readPatch("@@ -1,5 +1,5 @@\n a\nnonsense\n")).toBeNull();
});

test("highlighting keeps every character, and follows a comment across lines", async () => {
  const lines =
    readPatch("@@ -1,3 +1,3 @@\n /* one\n-two */ let a = '<';\n+2 */\tlet a = `&amp;`;\n \n") ?? [];
  const tokens = await highlight("a.ts", lines);
  expect(
    lines.map((line) =>
      tokens
        .get(line)
        ?.map(({ text }) => text)
        .join(""),
    ),
  ).toEqual(lines.map(({ text }) => text));
  expect(lines.slice(0, 3).map((line) => tokens.get(line)?.[0]?.scope)).toEqual(
    Array(3).fill("hljs-comment"),
  );
});
