import { expect } from "../support/fixtures";
import { Conversation, GREETING } from "./conversation";
import { test } from "./realAgent";

test.use({ installed: "claude", alsoInstalled: ["codex"] });

test("Codex takes over from Claude with the transcript, and still asks", async ({ daemon }) => {
  const session = await Conversation.open(daemon, "claude-sdk");
  await session.turn("The word is marmalade.");

  expect(await session.post("handover", { agent: "codex" })).toMatchObject({ agent: "codex" });
  expect(await session.turn("Carry on.")).toMatchObject({ stopReason: "end_turn", notices: [] });
  // Of the two, only Codex speaks this format.
  const request = daemon.kit.modelRequests().find((line) => JSON.parse(line).path.endsWith("/responses"));
  for (const text of ["The word is marmalade.", GREETING, "Carry on."]) expect(request).toContain(text);
  await expect.poll(daemon.processes).not.toContainEqual(expect.stringContaining("stream-json"));

  expect((await session.asks("RUN touch quince")).toolCall).toMatchObject({ kind: "execute" });
});
