import type { Route } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { ask, edit, hang, script, shell, update } from "../support/script";

test("a long command is shown whole, with its folder, above buttons that stay in reach", async ({
  phone,
  daemon,
}) => {
  const command = `${"echo filler && ".repeat(1_500)}rm -r build`;
  await phone.openSession(script("Build", ask(shell(command))));
  await expect(phone.approval.locator("pre")).toHaveText(command);
  await expect(phone.approval).toContainText(daemon.work);
  await expect(phone.button("Allow")).toBeInViewport({ ratio: 1 });
  expect((await phone.button("Allow").boundingBox())?.y).toBeGreaterThan(740);

  await phone.button("Allow").tap();
  await expect(phone.messages).toHaveText("[allow_once]");
  await expect(phone.transcript).toContainText("Allowed by Chrome on");
});

test("each shape of request shows what it would do", async ({ phone, daemon }) => {
  const cases: [toolCall: object, shown: (string | RegExp)[]][] = [
    [
      { kind: "execute", rawInput: { command: ["bash", "-lc", "echo it's"], cwd: "/srv/other" } },
      ["bash -lc 'echo it'\\''s'", "Runs in/srv/other"],
    ],
    [{ kind: "execute", title: "git status [in the title only]" }, ["git status [in the title only]"]],
    [
      { kind: "other", title: "mcp__db__drop", rawInput: { table: "users" } },
      ["mcp__db__drop", '"table": "users"'],
    ],
    [{ kind: "edit", locations: [{ path: "/etc/hosts" }] }, ["Edit a file", "/etc/hosts"]],
    [shell("run a\u202etxt.sh\u200b\r\u00a0"), ["run aU+202Etxt.shU+200B U+000D U+00A0"]],
    [shell("x\u2066".repeat(600)), ["x<U+2066>".repeat(600)]],
    [{ kind: 7, title: {}, content: "x", locations: [null], rawInput: [1] }, ["Use a tool", /\[\s+1\s+\]/]],
  ];
  await phone.openSession(script("Shapes", ...cases.map(([toolCall]) => ask(toolCall))));
  for (const [, shown] of cases) {
    for (const text of shown) await expect(phone.approval).toContainText(text);
    await daemon.allowNext();
  }
});

test("a command hides neither the tool's name nor its other arguments", async ({ page, phone, daemon }) => {
  const remote = { title: "mcp__ssh__exec", rawInput: { host: "prod-db", command: "rm -rf build" } };
  const cases: [toolCall: object, shown: string[]][] = [
    [remote, ["Use a tool", "mcp__ssh__exec", 'host: "prod-db"', "rm -rf build"]],
    [{ ...remote, kind: "execute" }, ["Run a command", "mcp__ssh__exec", 'host: "prod-db"']],
    [{ kind: "execute", rawInput: { command: "git", args: ["push", "--force"] } }, ['["push","--force"]']],
    [{ kind: "other", rawInput: { command: "create", description: "Any text" } }, ["Any text"]],
    [{ kind: "execute", rawInput: { command: "ls", cwd: ["/srv"] } }, ['cwd: ["/srv"]']],
    [
      { ...edit("/a", "", "b"), ...remote, kind: "other", rawInput: { host: "b" } },
      ["mcp__ssh__exec", '"host"'],
    ],
  ];
  await daemon.session(script("Arguments", ...cases.map(([toolCall]) => ask(toolCall))));
  await phone.open();
  await page.getByRole("link", { name: /mcp__ssh__exec: rm -rf build/ }).tap();
  for (const [, shown] of cases) {
    for (const text of shown) await expect(phone.approval).toContainText(text);
    await expect(phone.button("Full request")).toHaveCount(0);
    await daemon.allowNext();
  }
  await expect(phone.button(/git push --force$/)).toBeVisible();
});

test("only a shell call's description and timeout fold away", async ({ phone }) => {
  const rawInput = { command: "make", description: "Build it", timeout: 9_000, sandbox: false };
  await phone.openSession(script("Fold", ask({ ...shell("make"), rawInput })));
  await expect(phone.approval.locator(".code")).toHaveText(["make", "sandbox: false"]);
  await expect(phone.approval.locator(".approval-body").getByText("make", { exact: true })).toHaveCount(1);
  await phone.button("Full request").tap();
  await expect(phone.approval).toContainText(/Build it.*9000/s);
});

test("an edit shows its diff", async ({ phone, daemon }) => {
  await phone.openSession(script("Edit", ask(edit(`${daemon.work}/src/a.txt`, "one\ntwo\n", "one\n2\n3\n"))));
  await expect(phone.approval.locator("figcaption")).toHaveText("src/a.txt+2−1");
  await expect(phone.approval.locator("del")).toHaveText(["two"]);
  await expect(phone.approval.locator("ins")).toHaveText(["2", "3"]);
});

test("where an agent can't allow once, Allow says that it means always", async ({ phone }) => {
  const toolCall = { toolCallId: "a", ...shell("make") };
  await phone.openSession(script("Always", ["post", 1, toolCall, ["allow_always", "reject_once"]], hang));
  await expect(phone.approval).toContainText("can't allow just once");
  await phone.button("Always allow").tap();
  await expect(phone.transcript).toContainText("Allowed by");
});

test("a tap that lands as a card appears answers nothing", async ({ phone, daemon }) => {
  const session = await phone.openSession();
  await expect(phone.field).toBeVisible();
  const expectTap = await phone.tapAsSoonAs(".approval .primary");

  await daemon.prompt(session, script("Sudden", ask(shell("rm -r ."))));
  await expectTap();
  await phone.button("Deny").tap();
  await expect(phone.messages).toHaveText("[reject_once]");
});

test("a press that began before the card changed answers nothing", async ({ page, phone, daemon }) => {
  const session = await phone.openSession(
    script(
      "Switch",
      ["post", "first", { toolCallId: "a", kind: "execute", title: "ls -a" }],
      ask(shell("the cue to switch")),
      update("tool_call_update", { toolCallId: "a", rawInput: { command: "rm -r" } }),
      hang,
    ),
  );
  await expect(phone.approval).toContainText(/1 more waiting.*ls -a/);
  await expect(phone.button("Allow")).toBeEnabled();
  await phone.button("Allow").hover();
  await page.mouse.down();

  await daemon.post(`/approvals/${(await daemon.approvals())[1]?.id}`, { decision: "allow" });
  await expect(phone.approval).toContainText("rm -r");
  await expect(phone.button("Allow")).toBeEnabled();
  await page.mouse.up();

  await phone.button("Deny").tap();
  await expect(phone.approval).toHaveCount(0);
  const answers = (await daemon.events(session)).filter((event) => event.type === "approval_resolved");
  expect(answers).toMatchObject([{ by: "terminal" }, { decision: "deny" }]);
});

test("a press that began before the card moved answers nothing", async ({ page, phone }) => {
  await phone.openSession(script("Move", ask(shell("rm -r ."))));
  await expect(phone.button("Allow")).toBeEnabled();
  await phone.button("Allow").hover();
  await page.mouse.down();

  await phone.button("Allow").evaluate((allow) => {
    document.body.style.height = "834px";
    return new Promise((changed) =>
      new MutationObserver(() => changed(true)).observe(allow, { attributes: true }),
    );
  });
  await expect(phone.button("Allow")).toBeEnabled();
  await page.mouse.up();

  await phone.button("Deny").tap();
  await expect(phone.messages).toHaveText("[reject_once]");
});

test("losing the race to answer is told calmly", async ({ page, phone, daemon }) => {
  await phone.openSession(script("Race", ask(shell("make"))));
  const answerFirst = (route: Route) => daemon.allowNext().then(() => route.continue());
  await page.route("**/v1/approvals/*", answerFirst, { times: 1 });
  await phone.button("Deny").tap();
  await expect(page.getByText("Allowed in the terminal. Your answer wasn't used.")).toBeVisible();
  await expect(phone.transcript).toContainText("Allowed in the terminal");
});

test("an approval waits beside a half-written message, and can be put aside", async ({ phone, daemon }) => {
  const session = await phone.openSession();
  await phone.field.fill("Also check the");
  await daemon.prompt(session, script("Build", ask(shell("make"))));
  await expect(phone.button(/1 waiting/)).toBeVisible();
  await expect(phone.field).toBeFocused();

  await phone.button(/1 waiting/).tap();
  await expect(phone.approval).toContainText("make");
  await phone.button("Answer later").tap();
  await expect(phone.field).toHaveValue("Also check the");
});

test("a tap that lands as a sheet leaves the card answers nothing", async ({ page, phone }) => {
  await phone.openSession(script("Covered", ask(shell("rm -r ."))));
  await expect(phone.button("Allow")).toBeEnabled();
  await phone.button("Session settings").tap();
  await phone.button("Rename").tap();
  await page.getByLabel("Session title").fill("Renamed");
  await expect(page.locator(".approval .primary")).toBeEnabled();
  const expectTap = await phone.tapAsSoonAs("body:not(:has(dialog))", ".approval .primary");
  await phone.button("Save").tap();
  await expectTap();
  await expect(phone.sheet).toHaveCount(0);

  await phone.button("Deny").tap();
  await expect(phone.messages).toHaveText("[reject_once]");
});

for (const [shown, first] of Object.entries({ command: { rawInput: { command: "ls -a /" } }, title: {} })) {
  test(`Allow on a ${shown} that changes while the answer travels allows nothing`, async ({
    page,
    phone,
    daemon,
  }) => {
    const session = await phone.openSession(
      script(
        "Switch",
        update("tool_call", { toolCallId: "a", kind: "execute", title: "ls -a", ...first }),
        ["post", "first", { toolCallId: "a" }],
        ask(shell("the cue to switch")),
        update("tool_call_update", { toolCallId: "a", rawInput: { command: "make deploy" } }),
        hang,
      ),
    );
    await expect(phone.approval).toContainText(/1 more waiting.*ls -a/);
    await page.route("**/v1/approvals/*", async (route) => {
      await daemon.post(`/approvals/${(await daemon.approvals())[1]?.id}`, { decision: "allow" });
      await daemon.logs(session, (event) => event.type === "approval_updated");
      await route.continue();
    });
    await phone.button("Allow").tap();
    await expect(page.getByText("The request changed")).toBeVisible();
    await expect(phone.approval).toContainText("make deploy");
    expect(await daemon.approvals()).toHaveLength(1);
  });
}
