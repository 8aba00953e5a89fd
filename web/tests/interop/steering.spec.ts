import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { Conversation, only, said } from "./conversation";
import { CLAUDE_PRESETS } from "./kit";
import { type RealDaemon, test } from "./realAgent";

const MESSAGE = "Also mention the quince.";
const STEERABLE = [...CLAUDE_PRESETS, ["codex", "codex"], ["opencode", "opencode"]] as const;

/** The model's requests that hold the message. A side request, such as for a title, offers no tools. */
function requestsWithMessage(daemon: RealDaemon) {
  const requests = daemon.kit.modelRequests().filter((request) => request.includes(MESSAGE));
  return requests.filter((request) => JSON.parse(request).body.tools?.length);
}

async function startStreaming(daemon: RealDaemon, preset: string, seconds: number) {
  const session = await Conversation.open(daemon, preset);
  await session.post("prompts", { text: `SLOW ${seconds}` });
  await expect
    .poll(async () => said(await daemon.events(session.id)), { timeout: 150_000 })
    .toContain("tick");
  return session;
}

async function expectOneJoinedTurn(daemon: RealDaemon, session: Conversation, promptId: string) {
  expect(await session.ending()).toMatchObject({ stopReason: "end_turn", notices: [] });
  // The model has had the message by the turn's end, and not in some later turn.
  expect(requestsWithMessage(daemon)).not.toEqual([]);
  const events = await daemon.events(session.id);
  expect(only("turn_ended", events)).toMatchObject([{ joined: [promptId] }]);
  expect((await session.turn("RECALL")).said).toMatch(/^recall: /);
  expect(only("turn_started", await daemon.events(session.id))).toHaveLength(2);
}

for (const [preset, installed] of STEERABLE) {
  test.describe(preset, () => {
    test.use({ installed });

    test("takes a message while a command runs, which finishes", async ({ daemon }) => {
      const file = (name: string) => join(daemon.work, name);
      const session = await Conversation.open(daemon, preset);
      const wait = `until [ -e ${file("go")} ]; do sleep 0.1; done`;
      await session.decide(
        await session.asks(`RUN touch ${file("began")}; ${wait}; touch ${file("done")}`),
        "allow",
      );
      await expect.poll(() => existsSync(file("began"))).toBe(true);

      const { id } = await session.post("prompts", { text: MESSAGE, steer: true });
      await expect.poll(async () => only("prompt_joined", await daemon.events(session.id))).toHaveLength(1);
      await daemon.shell("touch go");
      expect(await session.ending()).toMatchObject({ stopReason: "end_turn", notices: [] });
      expect(only("turn_ended", await daemon.events(session.id))[0]).toMatchObject({ joined: [id] });
      expect(requestsWithMessage(daemon)[0]).toContain(file("began"));
      await expect.poll(() => existsSync(file("done"))).toBe(true);
    });

    test("takes a message while its last answer streams", async ({ daemon }) => {
      const session = await startStreaming(daemon, preset, 8);
      const { id } = await session.post("prompts", { text: MESSAGE, steer: true });
      await expectOneJoinedTurn(daemon, session, id);
    });

    test("takes a message while it waits for an approval, which is then denied", async ({ daemon }) => {
      const session = await Conversation.open(daemon, preset);
      const approval = await session.asks("RUN touch denied");
      const { id } = await session.post("prompts", { text: MESSAGE, steer: true });
      await expect.poll(async () => only("prompt_joined", await daemon.events(session.id))).toHaveLength(1);
      await session.decide(approval, "deny");
      await expectOneJoinedTurn(daemon, session, id);
    });

    test("stops at a cancel that follows a message", async ({ daemon }) => {
      const session = await startStreaming(daemon, preset, 600);
      await session.post("prompts", { text: "SLOW 600", steer: true });
      await expect.poll(async () => only("prompt_joined", await daemon.events(session.id))).toHaveLength(1);
      await session.post("cancel");
      expect(await session.ending()).toMatchObject({ stopReason: "cancelled" });
      expect(await session.turn("RECALL")).toMatchObject({ said: expect.stringContaining("recall: ") });
    });
  });
}

test.describe("gemini", () => {
  test.use({ installed: "gemini" });

  test("has its turn cancelled by a message, which is its next prompt", async ({ daemon }) => {
    const session = await startStreaming(daemon, "gemini", 600);
    await session.post("prompts", { text: MESSAGE, steer: true });
    const stopReasons = async () =>
      only("turn_ended", await daemon.events(session.id)).map((it) => it.stopReason);
    await expect.poll(stopReasons).toEqual(["cancelled", "end_turn"]);
    expect(requestsWithMessage(daemon)).toHaveLength(1);
  });
});
