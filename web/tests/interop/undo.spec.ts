import { readFileSync } from "node:fs";
import { expect } from "../support/fixtures";
import { Conversation } from "./conversation";
import { AGENTS } from "./policyAgents";
import { test } from "./realAgent";

// Some agents report a tab as spaces.
const BEFORE = Array.from({ length: 50 }, (_, at) => `\tline ${at + 1};\n`).join("");
const [OLD, NEW] = ["\tline 2;", "\tagent;"];
const typed = (text: string) => text.replace("line 50", "typed");

const call = (tool: string, input: object) => `CALL ${tool} ${JSON.stringify(input)}`;
const claude = (path: string) => call("Edit", { file_path: path, old_string: OLD, new_string: NEW });

/** The prompt that makes each agent change one line with its own tool for that. */
const EDITS: Record<string, (path: string) => string> = {
  claude,
  "claude-sdk": claude,
  codex: (path) => {
    const patch = `*** Begin Patch\n*** Update File: ${path}\n@@\n-${OLD}\n+${NEW}\n*** End Patch`;
    return call("exec_command", { cmd: `apply_patch <<'EOF'\n${patch}\nEOF` });
  },
  gemini: (path) =>
    call("replace", { file_path: path, instruction: "Edit", old_string: OLD, new_string: NEW }),
  opencode: (path) => call("edit", { filePath: path, oldString: OLD, newString: NEW }),
  openclaw: (path) => call("edit", { path, edits: [{ oldText: OLD, newText: NEW }] }),
};

for (const { preset, installed, differs, read = (path: string) => `READ ${path}` } of AGENTS) {
  test.describe(preset, () => {
    test.use({ installed });

    test("has its edit undone, and the user's edit to the same file stays", async ({ daemon, project }) => {
      project.init({ "a.txt": BEFORE });
      const path = project.path("a.txt");
      const now = () => readFileSync(path, "utf8");
      const session = await Conversation.open(daemon, preset);
      await session.turn(read(path));

      const prompt = EDITS[preset]?.(path) ?? "";
      const type = () => project.write({ "a.txt": typed(now()) });
      if (differs["an edit elsewhere"] === "unasked") {
        await session.turn(prompt);
      } else {
        const approval = await session.asks(prompt);
        type();
        await session.decide(approval, "allow");
        await session.ending();
      }
      // OpenCode writes the text that it worked out before it asked, so only what is typed later is there.
      if (preset === "opencode" || preset === "openclaw") type();
      expect(now()).toBe(typed(BEFORE.replace(OLD, NEW)));

      await session.post("undo", { turn: (await session.latestTurn()).promptId });
      expect(now()).toBe(typed(BEFORE));
    });
  });
}
