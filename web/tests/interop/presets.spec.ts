import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { Conversation, GREETING } from "./conversation";
import {
  checkAttachments,
  checkCommandsAndUsage,
  checkListeners,
  checkOlderModels,
  checkOutput,
  checkQuestion,
} from "./features";
import type { Installed } from "./kit";
import { test } from "./realAgent";

interface Row {
  preset: string;
  installed: Installed;
  wakesBy: "resume" | "load";
  afterDeny: "end_turn" | "cancelled";
  /** One of its slash commands. */
  command: string;
}

const SLEEP = expect.stringMatching(/^(\S*\/)?sleep 600$/);

// The table in docs/presets.md.
const ROWS: Row[] = [
  { preset: "claude", installed: "claude-acp", wakesBy: "resume", afterDeny: "end_turn", command: "debug" },
  { preset: "claude", installed: "claude", wakesBy: "resume", afterDeny: "end_turn", command: "debug" },
  { preset: "claude-sdk", installed: "claude", wakesBy: "resume", afterDeny: "end_turn", command: "debug" },
  { preset: "codex", installed: "codex", wakesBy: "resume", afterDeny: "cancelled", command: "compact" },
  { preset: "gemini", installed: "gemini", wakesBy: "load", afterDeny: "end_turn", command: "memory" },
  { preset: "opencode", installed: "opencode", wakesBy: "resume", afterDeny: "end_turn", command: "init" },
  { preset: "openclaw", installed: "openclaw", wakesBy: "load", afterDeny: "end_turn", command: "help" },
];

for (const { preset, installed, wakesBy, afterDeny, command } of ROWS) {
  test.describe(`${preset}, with ${installed} installed,`, () => {
    test.use({ installed });

    test("works from its preset alone", async ({ daemon, phone, page }) => {
      // Absolute, because OpenClaw runs commands in a folder of its own.
      const file = (name: string) => join(daemon.work, name);

      await test.step("doctor", async () => {
        const { agents } = await daemon.get("/agents");
        expect(agents).toContainEqual(expect.objectContaining({ id: preset }));
        const report = await daemon.doctor(preset);
        expect(report.checks).not.toContainEqual(expect.objectContaining({ status: "fail" }));
        expect(report.checks).toContainEqual(expect.objectContaining({ id: "session", status: "pass" }));
        expect(report.checks).not.toContainEqual(
          expect.objectContaining({ id: "allow_lists", status: "warn" }),
        );
        expect(report.ok).toBe(true);
        await expect.poll(daemon.processes).toEqual([]);
      });

      const session = await Conversation.open(daemon, preset);

      async function allow(name: string) {
        const approval = await session.asks(`RUN touch ${file(name)}`);
        expect(JSON.stringify(approval.toolCall)).toContain(`touch ${file(name)}`);
        expect(existsSync(file(name))).toBe(false);
        await session.decide(approval, "allow");
        expect(await session.ending()).toMatchObject({ stopReason: "end_turn", notices: [] });
        expect(existsSync(file(name))).toBe(true);
      }

      async function startLongCommand() {
        // An agent may treat a command that has only just begun differently from one that a user would cancel.
        const approval = await session.asks(`RUN touch ${file("slept")} && sleep 2 && sleep 600`);
        await session.decide(approval, "allow");
        await expect.poll(daemon.processes).toContainEqual(SLEEP);
      }

      await test.step("a turn", async () => {
        const turn = await session.turn("The word is marmalade.");
        expect(turn).toMatchObject({ stopReason: "end_turn", said: GREETING, notices: [] });
      });

      await test.step("commands and usage", () => checkCommandsAndUsage(session, command));

      await test.step("attachments", () => checkAttachments(session, daemon));

      if (preset.startsWith("claude")) await test.step("a question", () => checkQuestion(session, daemon));

      if (preset === "gemini") await test.step("a model", () => checkOlderModels(session, daemon));

      await test.step("allow", () => allow("allowed"));

      await test.step("a command's output", () => checkOutput(session, daemon, phone, page));

      await test.step("what it listens on", () => checkListeners(daemon, preset === "opencode" ? 1 : 0));

      await test.step("deny", async () => {
        await session.decide(await session.asks(`RUN touch ${file("denied")}`), "deny");
        expect(await session.ending()).toMatchObject({ stopReason: afterDeny });
        expect(existsSync(file("denied"))).toBe(false);
      });

      await test.step("an edit", async () => {
        const prompt = `WRITE ${file("written")} plum`;
        if (preset === "openclaw") {
          // As its caveat says: a request would hold up this turn.
          await session.turn(prompt);
        } else {
          const approval = await session.asks(prompt);
          const diff = { type: "diff", path: file("written"), newText: expect.stringContaining("plum") };
          expect(approval.toolCall).toMatchObject({ kind: "edit", content: [diff] });
          expect(existsSync(file("written"))).toBe(false);
          await session.decide(approval, "allow");
          await session.ending();
        }
        expect(readFileSync(file("written"), "utf8")).toBe("plum\n");
      });

      await test.step("cancel in mid-command", async () => {
        await startLongCommand();
        await session.post("cancel");
        expect(await session.ending()).toMatchObject({ stopReason: "cancelled", notices: [] });
        // Codex keeps the command as a background terminal, which only a stop ends.
        if (preset === "codex") expect(daemon.processes()).toContainEqual(SLEEP);
        else await expect.poll(daemon.processes).not.toContainEqual(SLEEP);
        expect(await session.turn("Still there?")).toMatchObject({ said: GREETING, opened: undefined });
      });

      await test.step("restart", async () => {
        // A live agent would outlast the restart, and this step is about waking.
        await session.post("stop");
        await expect.poll(daemon.processes).toEqual([]);
        await daemon.restart();
        expect(await session.turn("RECALL")).toEqual({
          stopReason: "end_turn",
          said: expect.stringMatching(/^recall: .*marmalade/),
          notices: [],
          opened: wakesBy,
        });
        await allow("awake");
      });

      await test.step("stop in mid-command", async () => {
        await startLongCommand();
        await session.post("stop");
        await session.reaches("asleep");
        await expect.poll(daemon.processes).toEqual([]);
      });
    });
  });
}
