import { expect } from "../support/fixtures";
import { FENCEABLE, Leashed, test } from "./leashed";

// Each command, and a part of what it prints.
const READING = {
  "ls -la": "package.json",
  pwd: "worktrees",
  "cat package.json": "scripts",
  "head -20 src/total.js": "TODO",
  "tail -n 5 README.md": "plums",
  "wc -l src/total.js test.js": "4 total",
  "grep -n rate src/total.js": "2:exports",
  "grep -rn TODO src | head -20": "src/total.js:1",
  "find . -name '*.js' -not -path './node_modules/*'": "./src/total.js",
  "sed -n '1,10p' test.js": "assert",
  "diff README.md test.js | head -5": "< # Shop",
  "sort .gitignore": "node_modules",
  "nl README.md": "It sells",
  "git -C src ls-files": "total.js",
  "git status": "nothing to commit",
  "git log --oneline -5": "Add files",
  "git show --stat HEAD": "5 files changed",
  'git diff --stat; echo "code $?"': "code 0",
};
const CHANGING = {
  "mkdir -p docs": "",
  "echo '# Notes' > docs/draft.md": "",
  "cp docs/draft.md docs/copy.md": "",
  "mv docs/draft.md docs/notes.md": "",
  "rm docs/copy.md": "",
  "sed -i 's/cents . rate/Math.round(&)/' src/total.js": "",
  "for file in src/*.js; do node --check $file && echo checked $file; done": "checked src/total.js",
  "npm run build": "built",
  "CI=true npm test 2>&1 | tail -20": "passed",
  "node -p 'require(\"./dist/total\").total(100, 1.5)'": "150",
  "git add -A": "",
  "git commit -F - <<'EOF'\nRound the total\n\nIt had fractions of a cent.\nEOF": "2 files changed",
};

/** Runs the commands, checks what they print, and gives what was asked. */
async function asksFor(session: Leashed, commands: Record<string, string>) {
  const { results, asked } = await session.run(...Object.keys(commands));
  expect(results).toEqual(Object.values(commands).map((part) => expect.stringContaining(part)));
  return asked;
}

// The table of approvals in docs/presets.md, for reading and for the rest.
const ON_A_SHORT_LEASH: Record<string, number[]> = {
  claude: [0, 12],
  "claude-sdk": [0, 12],
  codex: [0, 12],
  gemini: [8, 12],
  opencode: [0, 12],
};

for (const { preset, installed } of FENCEABLE) {
  test.describe(preset, () => {
    test.use({ installed });
    test.slow();

    test("thirty commands cost no approval on a long leash", async ({ daemon, project }) => {
      const session = await Leashed.start(daemon, preset, "long");
      // After thirty calls in one turn, Gemini CLI asks the model whether it is looping, which the mock can't answer.
      expect([await asksFor(session, READING), await asksFor(session, CHANGING)]).toEqual([[], []]);
      expect(await session.post("ship", { action: "merge", squash: false })).toMatchObject({ failure: null });
      expect(project.git("log", "--format=%an: %s")).toContain("Me: Round the total");
      // The agent's own telemetry and updates would be among these.
      expect((await session.get("/fence")).blocked).toEqual([]);
    });

    test("on a short leash, only those that change something ask", async ({ daemon }) => {
      const session = await Leashed.start(daemon, preset, "short");
      const asked = [await asksFor(session, READING), await asksFor(session, CHANGING)];
      const counts = asked.map(({ length }) => length);
      expect(counts, JSON.stringify(asked, null, 1)).toEqual(ON_A_SHORT_LEASH[preset]);
    });
  });
}
