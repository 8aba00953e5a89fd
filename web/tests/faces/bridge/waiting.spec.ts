import { ask, say, script, shell, update, waitFor } from "../../support/script";
import { expect } from "../fixtures";
import { REVISIONS, TRANSPORTS, test } from "./caller";
import { NEW } from "./clients";

// Side by side, since the second report comes only after five seconds.
test("progress goes on while a call waits, and says what the agent does", async ({ daemon, connect }) => {
  const gate = daemon.gate();
  const building = update("tool_call", { toolCallId: "1", title: "Build", status: "in_progress" });
  const text = script("Work", building, waitFor(gate.path), say("Built"));
  const callers = await Promise.all(
    TRANSPORTS.flatMap((transport) =>
      REVISIONS.map((revision) => connect("TypeScript", transport, revision)),
    ),
  );
  const calls = callers.map((caller) => caller.call("prompt", { agent: "script", cwd: daemon.work, text }));
  for (const caller of callers) {
    await expect
      .poll(() => caller.progress.at(-1)?.message, { intervals: [50] })
      .toMatch(/^Session \w+: Build$/);
    expect(caller.progress.slice(0, 2)).toMatchObject([{ progress: 1 }, { progress: 2 }]);
  }
  gate.open();
  for (const call of calls) expect(await call).toMatchObject({ status: "done", text: "Built" });
});

for (const transport of TRANSPORTS) {
  test(`a turn outlives its client, and an answer the daemon, by ${transport}`, async ({
    daemon,
    connect,
  }) => {
    const first = await connect("TypeScript", transport, NEW);
    const text = script("Work", ask(shell("make clean")));
    const { session } = await first.call("prompt", { agent: "script", cwd: daemon.work, text });
    const abandoned = expect(first.call("wait", { session })).rejects.toThrow();
    await expect.poll(() => first.progress, { intervals: [10] }).not.toEqual([]);
    await first.client.close();
    await abandoned;

    const second = await connect("TypeScript", transport, "2025-11-25");
    const reason = script("Keep the cache", say("Kept"));
    await daemon.post(`/approvals/${(await daemon.nextApproval()).id}`, { decision: "deny", reason });
    const answer = { session, status: "done", text: "Kept" };
    expect(await second.call("wait", { session })).toEqual(answer);

    await daemon.restart();
    expect(await second.call("wait", { session })).toEqual(answer);
  });
}

test.describe("with no daemon", () => {
  test.use({ isRunning: false });

  test("`longleash mcp` starts one, which outlives it", async ({ daemon, connect }) => {
    const caller = await connect("TypeScript", "stdio", NEW);
    const { session, text } = await caller.call("prompt", { agent: "script", text: "Hello" });
    expect(text).toBe("ok");
    await caller.client.close();
    await daemon.find();
    expect(await daemon.get(`/sessions/${session}`)).toMatchObject({ cwd: daemon.work, status: "idle" });
  });
});
