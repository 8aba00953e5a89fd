import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { Conversation } from "./conversation";
import { test } from "./realAgent";

test.describe("claude-sdk", () => {
  test.use({ installed: "claude" });

  test("shows both sides of a change to a file before it makes it", async ({ daemon }) => {
    const path = join(daemon.work, "jam.txt");
    const session = await Conversation.open(daemon, "claude-sdk");

    writeFileSync(path, "plum\n");
    await session.turn(`READ ${path}`);

    const change = { file_path: path, old_string: "plum", new_string: "quince" };
    const edit = await session.asks(`CALL Edit ${JSON.stringify(change)}`);
    const [oldText, newText] = ["plum", "quince"].map((word) => expect.stringContaining(word));
    expect(edit.toolCall).toMatchObject({
      kind: "edit",
      content: [{ type: "diff", path, oldText, newText }],
    });
    expect(readFileSync(path, "utf8")).toBe("plum\n");
    await session.decide(edit, "allow");
    await session.ending();
    expect(readFileSync(path, "utf8")).toBe("quince\n");
  });
});

test.describe("opencode", () => {
  test.use({ installed: "opencode" });

  test("still refuses what its own rules and its plan mode deny", async ({ daemon }) => {
    const path = join(daemon.work, "jam.txt");
    writeFileSync(join(daemon.work, "opencode.json"), JSON.stringify({ permission: { bash: "deny" } }));
    const session = await Conversation.open(daemon, "opencode");
    expect((await session.turn("RUN touch jam.txt")).said).toMatch(/^no tool for RUN/);

    await daemon.post(`/sessions/${session.id}/options`, { id: "mode", value: "plan" });
    await expect
      .poll(async () => (await daemon.get(`/sessions/${session.id}`)).options)
      .toContainEqual(expect.objectContaining({ id: "mode", value: "plan" }));
    expect((await session.turn(`WRITE ${path} plum`)).said).toMatch(/^no tool for WRITE/);
    expect(existsSync(path)).toBe(false);
  });
});
