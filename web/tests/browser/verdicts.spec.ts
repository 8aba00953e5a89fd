import { join } from "node:path";
import { expect, test } from "../support/fixtures";
import { ask, edit, say, script, shell, update } from "../support/script";

const read = (path: string) => ({ kind: "read", title: `Read ${path}`, locations: [{ path }] });

test("an approval says why it asks, and a warning looks like one", async ({ phone, daemon, project }) => {
  await daemon.post("/policy/rules", { action: "ask", kind: "execute", command: "git push" });
  const cases: [toolCall: object, why: string | RegExp, warns: boolean][] = [
    [shell("make all"), /No rule covers make.*the default is to ask/, false],
    [shell("git push"), "A rule says to ask: Ask about commands that start with git push", false],
    [read(join(daemon.root, "notes.txt")), /outside the session's folder.*notes.txt/, false],
    [read(project.path(".env")), /may hold secrets.*\.env/, true],
    [edit(project.path(".git/config"), "", "x"), "git's own files", true],
    [edit(project.path(".claude/settings.json"), "", "x"), "an agent's settings", true],
    [edit(join(daemon.home, "config.toml"), "", "x"), "Longleash's own files", true],
  ];
  await phone.openSession(script("Why", ...cases.map(([toolCall]) => ask(toolCall))));
  const note = phone.approval.getByRole("note");
  for (const [, why, warns] of cases) {
    await expect(note).toContainText(why);
    await expect(note).toHaveClass(warns ? /danger/ : "why");
    if (warns) await expect(phone.button("Always…")).toHaveCount(0);
    await daemon.allowNext();
  }
});

test("a reason from a newer daemon is shown in its own words", async ({ page, phone }) => {
  await page.route("**/v1/approvals", async (route) => {
    const json = await (await route.fetch()).json();
    for (const { verdict } of json.approvals)
      Object.assign(verdict, { code: "moon", message: "The moon is <full>." });
    await route.fulfill({ json });
  });
  await phone.openSession(script("New", ask(shell("make"))));
  await expect(phone.approval.getByRole("note")).toHaveText("The moon is <full>.");
  await page.unrouteAll({ behavior: "wait" });
});

test("all edits are allowed with one tap, and that is not announced", async ({ phone, daemon }) => {
  const editing = (name: string) => ask(edit(`${daemon.work}/${name}`, "a", "b"));
  await phone.openSession(script("Edit", editing("src/a.ts"), editing("docs/b.md"), editing(".env")));
  await phone.button("Allow all edits in this session").tap();
  await expect(phone.messages).toHaveText(["[allow_once]", "[allow_once]"]);
  await expect(phone.approval.getByRole("note")).toContainText("may hold secrets");
  await expect(phone.button("Allow all edits in this session")).toHaveCount(0);
  await expect(phone.announcement).toHaveCount(0);
});

for (const [button, forSession] of [
  ["Always", false],
  ["For this session", true],
] as const) {
  test(`“${button}” shows its rule first, and the next such call doesn't ask`, async ({ phone, daemon }) => {
    const session = await phone.openSession(
      script("Test", ask(shell("cargo test")), ask(shell("cargo test -q"))),
    );
    await phone.button("Always…").tap();
    await expect(phone.approval.getByRole("listitem")).toHaveText(
      "Allow commands that start with cargo test",
    );
    await expect(phone.approval).toContainText(`holds for every session in ${daemon.work}`);
    expect((await daemon.get("/policy")).rules).toEqual([]);

    await phone.button(button).tap();
    await expect(phone.messages).toHaveText(["[allow_once]", "[allow_once]"]);
    expect((await daemon.get("/policy")).rules).toMatchObject([
      { rule: { action: "allow", command: "cargo test" }, session: forSession ? session : null },
    ]);
  });
}

test("a double tap on “Always…” saves nothing", async ({ phone, daemon }) => {
  await phone.openSession(script("Twice", ask(shell("cargo test"))));
  await expect(phone.button("Always…")).toBeEnabled();
  const expectTap = await phone.tapAsSoonAs(".offer", ".approval .primary");
  await phone.button("Always…").tap();
  await expectTap();
  await phone.button("Back").tap();
  await phone.button("Deny").tap();
  await expect(phone.messages).toHaveText("[reject_once]");
  expect((await daemon.get("/policy")).rules).toEqual([]);
});

test("a denial's reason reaches the agent", async ({ page, phone, daemon }) => {
  const session = await phone.openSession(script("Clean", ask(shell("rm -r build"))));
  await phone.button("Deny with a reason…").tap();
  await page.getByLabel("Why not?").fill("Run make clean instead");
  await phone.button("Deny and send").tap();
  await expect(phone.transcript.locator(".prompt").nth(1)).toContainText("Run make clean instead");
  expect(await daemon.events(session)).toContainEqual(
    expect.objectContaining({ decision: "deny", reason: "Run make clean instead" }),
  );
});

test("the agent's own choices are buttons", async ({ phone, daemon }) => {
  const options = [
    { optionId: "auto", name: "Yes, and accept edits", kind: "allow_always" },
    { optionId: "manual", name: "Yes, and ask about edits", kind: "allow_once" },
    { optionId: "plan", name: "No, keep planning", kind: "reject_once" },
  ];
  const toolCall = { toolCallId: "plan", kind: "switch_mode", title: "Ready to code?" };
  const session = await phone.openSession(
    script("Plan", ["call", "session/request_permission", { toolCall, options }]),
  );
  await phone.button("Yes, and accept edits").tap();
  expect(await daemon.logs(session, ({ type }) => type === "approval_resolved")).toMatchObject({
    decision: "allow",
    optionId: "auto",
  });
});

test("what the policy answers never shows as waiting, and a denial names its rule", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  await daemon.post("/policy/rules", { action: "deny", kind: "execute", command: "git push" });
  await daemon.post("/policy/rules", { action: "allow", kind: "execute", command: "ls" });
  const session = await phone.openSession();
  await expect(phone.field).toBeVisible();
  const flashes = await page.evaluateHandle(() => {
    const seen: string[] = [];
    new MutationObserver(() => {
      for (const { className } of document.querySelectorAll(".approval, .asking, .status-waiting"))
        seen.push(className);
    }).observe(document.body, { childList: true, subtree: true, attributes: true });
    return seen;
  });

  const calls = [read(project.path("a.txt")), shell("ls"), shell("git push --force")];
  const steps = calls.flatMap((call, index) => {
    const named = { ...call, toolCallId: `call-${index}` };
    return [update("tool_call", named), ask(named)];
  });
  await daemon.prompt(session, script("Quiet", ...steps, say(" Done")));
  await expect(phone.messages.last()).toHaveText("[reject_once] Done");
  const marks = ["Allowed by your rules", "Denied by the rule: Deny commands that start with git push"];
  await expect(phone.transcript.locator(".verdict")).toHaveText(marks);
  expect(await flashes.jsonValue()).toEqual([]);

  await page.reload();
  await expect(phone.transcript.locator(".verdict")).toHaveText(marks);
});
