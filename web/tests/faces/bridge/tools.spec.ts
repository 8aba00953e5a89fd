import { ask, hang, type Step, say, script, shell, waitFor } from "../../support/script";
import { expect } from "../fixtures";
import { REVISIONS, TRANSPORTS, test } from "./caller";
import { CLIENT_NAME, NEW } from "./clients";

const WAYS = (["TypeScript", "Python"] as const).flatMap((language) =>
  TRANSPORTS.flatMap((transport) => REVISIONS.map((revision) => [language, transport, revision] as const)),
);
// Three bytes a letter, so that a page is likely to end inside one.
const LONG = Array.from({ length: 6000 }, (_, n) => `긴글${n}`).join(" ");

for (const [language, transport, revision] of WAYS) {
  test(`${language}'s client uses every tool, by ${transport} at ${revision}`, async ({
    daemon,
    connect,
  }) => {
    const caller = await connect(language, transport, revision);

    await test.step("the lists", async () => {
      const list = await caller.client.list();
      const summaries = list.tools.map((it) => [
        it.name,
        it.annotations?.readOnlyHint,
        it.outputSchema?.required,
      ]);
      const standing = ["session", "status", "text"];
      expect(summaries).toEqual([
        ["list_agents", true, ["agents"]],
        ["prompt", false, standing],
        ["wait", true, standing],
        ["read", true, ["text", "nextCursor"]],
        ["cancel", false, standing],
      ]);
      if (revision === NEW) expect(list).toMatchObject({ ttlMs: 3_600_000, cacheScope: "public" });
      expect((await caller.call("list_agents")).agents).toContainEqual({ id: "script", name: "script" });
    });

    const text = script("Greet", say("Hello"), ["late", "An afterthought"]);
    const { session, ...first } = await caller.call("prompt", { agent: "script", cwd: daemon.work, text });
    const task = (...steps: Step[]) => ({ session, text: script("Task", ...steps) });
    const done = (text: string) => ({ session, status: "done", text });

    await test.step("a conversation, less what is said between turns", async () => {
      expect(first).toEqual({ status: "done", text: "Hello" });
      const { startedBy } = await daemon.get(`/sessions/${session}`);
      expect(startedBy).toEqual({ face: "mcp", name: CLIENT_NAME, parent: null, depth: 1 });
      await daemon.logs(
        session,
        (event) => event.type === "update" && /afterthought/.test(event.update.content.text),
      );
      expect(await caller.call("wait", { session })).toEqual(done("Hello"));
      expect(await caller.call("prompt", task(say("Again")))).toEqual(done("Again"));
      expect(daemon.agentsGot("session/new")).toHaveLength(1);
    });

    await test.step("a turn outlives its call, and a wait reports progress", async () => {
      const gate = daemon.gate();
      const begun = await caller.call("prompt", {
        ...task(waitFor(gate.path), say("At last")),
        wait_seconds: 0,
      });
      expect(begun).toMatchObject({ status: "running", text: "" });
      const waiting = caller.call("wait", { session });
      await expect.poll(() => caller.progress, { intervals: [10] }).not.toEqual([]);
      gate.open();
      expect(await waiting).toEqual(done("At last"));
    });

    await test.step("an approval is the person's to give", async () => {
      expect(await caller.call("prompt", task(ask(shell("make"))))).toMatchObject({
        status: "needs_approval",
      });
      const waiting = caller.call("wait", { session });
      expect(await daemon.approvals()).toMatchObject([{ session, toolCall: shell("make") }]);
      await daemon.allowNext();
      expect(await waiting).toEqual(done("[allow_once]"));
    });

    await test.step("cancel", async () => {
      await caller.call("prompt", { ...task(say("Half"), hang), wait_seconds: 0 });
      await daemon.logs(session, (event) => event.type === "update" && event.update.content.text === "Half");
      const cancelled = { session, status: "failed", text: "Half", detail: "The turn was cancelled." };
      expect(await caller.call("cancel", { session })).toEqual(cancelled);
    });

    await test.step("a long answer, in pages", async () => {
      const cut = await caller.call("prompt", task(say(LONG)));
      expect(Buffer.byteLength(cut.text)).toBeLessThanOrEqual(8000);
      async function readOn(cursor?: string): Promise<string[]> {
        const { text, nextCursor } = await caller.call("read", { session, cursor });
        return nextCursor === null ? [text] : [text, ...(await readOn(nextCursor))];
      }
      const pages = await readOn();
      expect(pages).toHaveLength(3);
      expect(pages.join("")).toBe(LONG);
      expect(cut.text + (await readOn(/cursor "(.+)"/.exec(cut.detail)?.[1])).join("")).toBe(LONG);
    });

    await test.step("errors", async () => {
      expect(await caller.fails("prompt", task(["stderr", "out of memory"], ["exit", 1]))).toContain(
        "out of memory",
      );
      expect(await caller.fails("wait", { session: "guessed" })).toContain("no such session");
      expect(await caller.fails("wait", { session, wait_seconds: "long" })).toContain("wait_seconds");
      await expect(caller.call("approve", { session })).rejects.toThrow("no tool");
    });
  });
}
