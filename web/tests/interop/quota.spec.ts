import { expect } from "../support/fixtures";
import { Conversation, only } from "./conversation";
import { CLAUDE_PRESETS } from "./kit";
import { type RealDaemon, test } from "./realAgent";

/** Runs a turn that the model refuses until a whole minute some hours from now. Gives the reported reset's delay. */
async function secondsLate(daemon: RealDaemon, session: Conversation, hours: number) {
  const resets = Math.floor(Date.now() / 60_000) * 60 + hours * 3600;
  expect(await session.turn(`LIMIT ${resets}`)).toMatchObject({ stopReason: "error" });
  const end = only("turn_ended", await daemon.events(session.id)).at(-1);
  return Date.parse(end?.usageLimit?.resetsAt ?? "") / 1000 - resets;
}

for (const [preset, installed] of CLAUDE_PRESETS) {
  test.describe(preset, () => {
    test.use({ installed });

    test("reports its plan's usage, and when a limit resets", async ({ daemon }) => {
      // Claude Code reads a plan's limits only when it is signed in to one.
      daemon.env.CLAUDE_CODE_OAUTH_TOKEN = "dummy-token-for-the-mock";
      await daemon.startAgainWithout("ANTHROPIC_API_KEY");
      const session = await Conversation.open(daemon, preset);
      await session.turn("Hello");
      expect((await session.get()).quota).toMatchObject([
        { name: "five_hour", usedPercent: 25, reached: false },
        { name: "seven_day", usedPercent: 50, reached: false },
      ]);
      expect(await secondsLate(daemon, session, 2)).toBe(0);
    });
  });
}

test.describe("codex", () => {
  test.use({ installed: "codex" });

  test("says by the local clock when a limit resets", async ({ daemon }) => {
    daemon.env.TZ = "KST-9";
    await daemon.kill("SIGTERM");
    await daemon.start();
    const session = await Conversation.open(daemon, "codex");
    expect([await secondsLate(daemon, session, 1), await secondsLate(daemon, session, 72)]).toEqual([60, 60]);
  });
});
