import { expect, test } from "@playwright/test";
import { diffRows } from "../../src/ui/text/diffRows";
import { looksLikePath, relativeTo } from "../../src/ui/text/path";
import { sections } from "../../src/ui/text/sections";

const filler = "word ".repeat(250);

test("Markdown is cut between blocks, never inside a fence or a list item", () => {
  const fence = `\`\`\`\`md\n${filler}\n\n\`\`\`\n\ninside\n\`\`\`\`\n\n`;
  const item = `- ${filler}\n\n  continued\n\n`;
  expect(sections(`${fence}${item}last`)).toEqual([fence, item, "last\n"]);
});

test("more text never moves an earlier cut", () => {
  const whole = `${filler}\n\n\`\`\`\n${filler}\n\nx\n\`\`\`\n\n${filler}\n\nend`;
  for (let length = 0; length < whole.length; length += 37) {
    const settled = sections(whole.slice(0, length)).slice(0, -1);
    expect(sections(whole).slice(0, settled.length)).toEqual(settled);
  }
});

test("a diff keeps three lines around each change", () => {
  const lines = Array.from({ length: 20 }, (_, n) => String(n));
  const rows = diffRows(lines.join("\n"), lines.with(0, "first").with(19, "last").join("\n"));
  expect(rows.map(({ change, text }) => `${change} ${text}`.trim()).join(", ")).toBe(
    "removed 0, added first, same 1, same 2, same 3, gap, same 16, same 17, same 18, removed 19, added last",
  );
});

test("a path is shortened only where it is plainly inside the folder", () => {
  expect(relativeTo("/app", "/app/src/a.rs")).toBe("src/a.rs");
  expect(relativeTo("/app", "/apple/a.rs")).toBe("/apple/a.rs");
  expect(relativeTo("/app", "/app/src/../../etc")).toBe("/app/src/../../etc");
});

test("code in a message counts as a path only if it reads as one", () => {
  const paths =
    "src/a.rs:12:5 a.tsx:3-9 a.py#L2 .env.local Makefile docs/ ~/메모.txt app/[id]/(x)/page.foo".split(" ");
  const others = [
    "console.log",
    "origin/main",
    "user.profile",
    "https://a.io/b.js",
    "cat a.rs",
    "1/2.5",
    "/",
  ];
  expect([...paths, ...others].filter(looksLikePath)).toEqual(paths);
});
