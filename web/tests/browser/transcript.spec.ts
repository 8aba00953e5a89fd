import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, edit, hang, printed, say, script, shell, text, update, waitFor } from "../support/script";

test("a turn reads the same live and after a reload", async ({ page, phone, daemon }) => {
  const plan = (status: string) => update("plan", { entries: [{ content: "Run the tests", status }] });
  const session = await phone.openSession();
  await expect(phone.status).toHaveText("Idle");
  await daemon.prompt(
    session,
    script(
      "Fix it",
      update("agent_thought_chunk", { content: text("The test looks stale.") }),
      plan("in_progress"),
      update("tool_call", { toolCallId: "run", status: "in_progress", ...shell("cargo test") }),
      update("tool_call_update", {
        toolCallId: "run",
        status: "failed",
        title: null,
        content: [{ type: "content", content: text("```\n\u001b[31m1 failed\u001b[0m\n```") }],
      }),
      update("tool_call", { toolCallId: "edit", status: "completed", ...edit("/a.rs", "old\n", "new\n") }),
      plan("completed"),
      say("It is **fix"),
      say("ed**:\n\n- [x] `a.rs` &amp; 1~2개 3~4개\n\n| a |\n|---|\n| b |"),
    ),
  );

  for (const reload of [false, true]) {
    if (reload) await page.reload();
    await expect(phone.messages.locator("strong")).toHaveText("fixed");
    await expect(phone.messages.getByRole("listitem")).toHaveText("a.rs & 1~2개 3~4개");
    await expect(phone.messages.getByRole("cell")).toHaveText("b");
    await expect(page.getByRole("region", { name: "Plan" })).toContainText("1 of 1 done");
    await phone.button("cargo test Failed").tap();
    await expect(page.locator(".output")).toHaveText("1 failed");
    await phone.button("Edit /a.rs Done").tap();
    await expect(page.locator("ins")).toHaveText("new");
    await phone.button(/^Thought/).tap();
    await expect(page.locator(".thought")).toHaveText("The test looks stale.");
  }
});

test("a command's streamed output grows in its card, and is there after a reload", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  const seen = join(daemon.work, "seen");
  const steps = [
    update("tool_call", { toolCallId: "t", status: "in_progress", ...shell("make") }),
    printed("t", "one "),
    waitFor(seen),
    printed("t", "two"),
    update("tool_call_update", { toolCallId: "t", status: "completed", _meta: { terminal_exit: {} } }),
  ];
  await daemon.prompt(session, script("Build", ...steps));
  await phone.button(/^make/).tap();
  await expect(page.locator(".output")).toHaveText("one");
  writeFileSync(seen, "");
  await expect(page.locator(".output")).toHaveText("one two");

  await page.reload();
  await phone.button("make Done").tap();
  await expect(page.locator(".output")).toHaveText("one two");
});

test("hostile Markdown runs nothing and loads nothing", async ({ page, phone, daemon }) => {
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  const hostile = [
    "<script>document.title = 'run'</script>",
    `<img src="${daemon.url}/leak" onerror="document.title = 'run'">`,
    `![picture](${daemon.url}/leak)`,
    "[script](javascript:alert(1)) [data](data:text/html,x) [route](#/devices) &lt;b&gt;",
  ];
  await phone.openSession(script("Hostile", say(hostile.join("\n\n"))));

  await expect(phone.messages).toContainText("<script>document.title = 'run'</script>");
  await expect(phone.messages).toContainText("script data route <b>");
  await expect(phone.messages.locator("script, img, b")).toHaveCount(0);
  await expect(phone.messages.getByRole("link")).toHaveText(["picture"]);
  await expect(page).toHaveTitle("Longleash");
  expect(requested.filter((url) => url.includes("leak"))).toEqual([]);
});

test("Markdown that would exhaust the parser is still shown", async ({ phone }) => {
  const costly = [`${"> ".repeat(400)}deep`, `${"> ".repeat(5_000)}deeper`, "_a*".repeat(10_000)];
  await phone.openSession(script("Costly", say([...costly, "**The end**"].join("\n\n"))));
  await expect(phone.messages.locator("strong")).toHaveText("The end");
  await expect(phone.messages).toContainText("deeper");
});

test("updates of the wrong shape cost nothing around them", async ({ phone }) => {
  await phone.openSession(
    script(
      "Odd",
      update("tool_call", { toolCallId: 3, title: [], kind: "constructor", status: {}, content: [7, null] }),
      update("tool_call_update", { toolCallId: "unseen", content: [{ type: "diff", oldText: 1 }] }),
      update("plan", { entries: [null, { content: {} }] }),
      update("agent_thought_chunk", { content: "bare" }),
      update("from_the_future", {}),
      say("Still here"),
    ),
  );
  await expect(phone.messages).toHaveText("Still here");
  await phone
    .button(/^Use a tool/)
    .last()
    .tap();
  await expect(phone.transcript.locator("del")).toHaveText("1");
});

test("a cancelled turn says so, and so do its unfinished calls", async ({ phone }) => {
  const call = update("tool_call", { toolCallId: "a", status: "in_progress", ...shell("sleep 600") });
  await phone.openSession(script("Wait", call, hang));
  await expect(phone.button("sleep 600 Running")).toBeVisible();
  await phone.button("Cancel turn").tap();
  await expect(phone.button("sleep 600 Cancelled")).toBeVisible();
  await expect(phone.transcript).toContainText("Turn cancelled");
});

test("a crash shows the end of the agent's stderr", async ({ phone }) => {
  await phone.openSession(script("Crash", ["stderr", "out of ", 2], ["exit", 3]));
  await expect(phone.transcript.locator(".callout")).toContainText(/The agent exited.*out of out of/s);
  await expect(phone.transcript).toContainText("The turn ended with an error");
  await expect(phone.status).toHaveText("Failed");
});

test("an agent that needs a sign-in says so", async ({ phone, daemon }) => {
  daemon.configure(scriptAgent("locked", "--start", "auth"));
  await phone.openSession(undefined, "locked");
  await expect(phone.transcript).toContainText("The agent needs you to sign in on the computer");
});

const numbered = (from: number, count: number) =>
  Array.from({ length: count }, (_, n) =>
    update("agent_message_chunk", { messageId: `m${from + n}`, content: text(`Line ${from + n}.`) }),
  );

test("a long transcript opens at its end, and pages back without moving", async ({ phone, daemon }) => {
  const session = await daemon.session(script("Long", ...numbered(0, 500)));
  await expect
    .poll(async () => (await daemon.events(session)).map(({ type }) => type))
    .toContain("turn_ended");
  await phone.open(`/sessions/${session}`);
  await expect(phone.messages.last()).toHaveText("Line 499.");
  await expect(phone.messages.last()).toBeInViewport();

  while (await phone.button("Show earlier").count()) {
    const shown = await phone.messages.count();
    const first = phone.transcript.getByText(await phone.messages.first().innerText(), { exact: true });
    await phone.transcript.evaluate((log) => log.scrollTo(0, 0));
    await expect.poll(() => phone.messages.count()).toBeGreaterThan(shown);
    await expect(first).toBeInViewport();
  }
  expect(await phone.messages.allInnerTexts()).toEqual(Array.from({ length: 500 }, (_, n) => `Line ${n}.`));
});

test("new text is followed only by a reader who is at the end", async ({ phone, daemon }) => {
  const session = await phone.openSession();
  await expect(phone.status).toHaveText("Idle");
  await daemon.prompt(session, script("First", ...numbered(0, 60)));
  await expect(phone.transcript.getByText("Line 59.", { exact: true })).toBeInViewport();

  const reading = phone.transcript.getByText("Line 10.", { exact: true });
  await reading.scrollIntoViewIfNeeded();
  await expect(phone.button("Jump to the latest")).toBeVisible();
  await daemon.prompt(session, script("Second", ...numbered(60, 20)));
  await expect(phone.messages).toHaveCount(80);
  await expect(reading).toBeInViewport();

  await phone.button("Jump to the latest").tap();
  await expect(phone.messages.last()).toBeInViewport();

  await reading.scrollIntoViewIfNeeded();
  await expect(phone.button("Jump to the latest")).toBeVisible();
  await phone.send("Thanks");
  await expect(phone.transcript.getByText("ok", { exact: true })).toBeInViewport();
});

test("the end stays in view as the dock and the text change size together", async ({ phone }) => {
  await phone.openSession(script("Long", ...numbered(0, 60), hang));
  await expect(phone.transcript.getByText("Line 59.", { exact: true })).toBeInViewport();
  await phone.transcript.evaluate((log) => {
    // Layout between two frames moves the text up to fill the taller window, before the window shrinks.
    document.body.style.height = "1200px";
    log.getBoundingClientRect();
    document.body.style.height = "600px";
  });
  await expect
    .poll(() => phone.transcript.evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight))
    .toBeLessThan(2);
});

test("a huge answer and a huge diff are drawn a part at a time", async ({ phone, daemon }) => {
  const lines = (word: string) => Array.from({ length: 20_000 }, (_, n) => `${word} ${n}\n`).join("");
  const session = await phone.openSession();
  await expect(phone.status).toHaveText("Idle");
  await daemon.prompt(
    session,
    script("Huge", ["big", 3_000_000], say(" The end"), ask(edit("/big.txt", lines("old"), lines("new")))),
  );

  await expect(phone.approval.locator("figcaption")).toContainText("+20000−20000");
  await expect(phone.approval.locator("del")).toHaveCount(400);
  await phone.approval.getByRole("button", { name: /Show more/ }).tap();
  await expect(phone.approval.locator("del")).toHaveCount(800);
  await expect(phone.messages).toContainText("The end");
  expect((await phone.messages.innerText()).length).toBeLessThan(100_000);
});
