import { expect, test } from "../support/fixtures";
import { ask, script, shell, update } from "../support/script";

test("a rule is added, listed beside the defaults, and removed", async ({ page, phone, daemon }) => {
  await phone.open();
  await phone.openSetting("Rules");
  await expect(page.getByText("No saved rules")).toBeVisible();
  await expect(page.getByRole("region", { name: "When no rule matches" })).toContainText(
    /Read a fileAllow.*Run a commandAsk/,
  );

  await phone.button("Add a rule").tap();
  await expect(phone.button("Save rule")).toBeDisabled();
  await phone.button("Deny").tap();
  await page.getByLabel("When an agent wants to").selectOption("Edit a file");
  await page.getByLabel("Path, within").fill("migrations/**");
  await expect(phone.sheet.getByRole("status")).toContainText("Deny edits in migrations/**");
  await phone.button("Save rule").tap();

  const saved = page.getByRole("region", { name: "Saved rules" });
  await expect(saved.getByRole("listitem")).toHaveText("Deny edits in migrations/**In every project");
  expect((await daemon.get("/policy")).rules).toMatchObject([
    { rule: { action: "deny", kind: "edit", path: "migrations/**" } },
  ]);

  await phone.button("Remove rule").tap();
  await expect(phone.sheet).toContainText("agents may do more without asking");
  await phone.sheet.getByRole("button", { name: "Remove rule" }).tap();
  await expect(saved).toContainText("No saved rules");
  expect((await daemon.get("/policy")).rules).toEqual([]);
});

test("a rule is added for an MCP tool, and one for web searches", async ({ page, phone, daemon }) => {
  await phone.open("/rules");
  await phone.button("Add a rule").tap();
  await page.getByLabel("When an agent wants to").selectOption("Use an MCP tool");
  await page.getByLabel("Server and tool").fill("github/get_*");
  await phone.button("Save rule").tap();
  await phone.button("Add a rule").tap();
  await page.getByLabel("When an agent wants to").selectOption("Search the web");
  await phone.button("Save rule").tap();
  await expect(page.getByRole("region", { name: "Saved rules" }).getByRole("listitem")).toContainText([
    "Allow the MCP tool github/get_*",
    "Allow web searches",
  ]);
  expect((await daemon.get("/policy")).rules).toMatchObject([
    { rule: { tool: "github/get_*" } },
    { rule: { tool: "web_search" } },
  ]);
});

test("a rule that the daemon refuses stays in its form, with the cause", async ({ page, phone }) => {
  await phone.open("/rules");
  await phone.button("Add a rule").tap();
  await page.getByLabel("Command starts with").fill("make && rm 'x");
  await phone.button("Save rule").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("command");
  await expect(page.getByLabel("Command starts with")).toHaveValue("make && rm 'x");
});

test("a session's rule appears as it is made elsewhere", async ({ page, phone, daemon }) => {
  await phone.open("/rules");
  await expect(page.getByText("No saved rules")).toBeVisible();
  await daemon.session(script("Fix the login", ask(shell("cargo test"))));
  await daemon.post(`/approvals/${(await daemon.nextApproval()).id}`, {
    decision: "allow",
    remember: "session",
  });
  await expect(page.getByRole("region", { name: "For one session" })).toContainText(
    /start with cargo test.*Fix the login/,
  );
});

test("a screen that can't be read says so, and tries again", async ({ page, phone }) => {
  await page.route("**/v1/policy", (route) => route.abort());
  await phone.open();
  await expect(phone.button(/Try the demo/)).toBeVisible();
  await phone.openSetting("Rules");
  await expect(page.getByRole("alert")).toContainText("Your computer didn't answer");
  await page.unrouteAll();
  await phone.button("Try again").tap();
  await expect(page.getByText("No saved rules")).toBeVisible();
});

test("the audit says who answered, and marks what ran unasked", async ({ page, phone, daemon }) => {
  await daemon.post("/policy/rules", { action: "deny", kind: "execute", command: "git push" });
  await daemon.session(script("Other", ask(shell("git push other"))));
  await phone.openSession(
    script(
      "Ship",
      ask(shell("git push")),
      ask(shell("make")),
      update("tool_call", { ...shell("curl example.com"), toolCallId: "quiet", status: "completed" }),
    ),
  );
  await phone.button("Allow").tap();
  await expect(phone.status).toHaveText("Idle");
  await phone.button("Session settings").tap();
  await phone.link("Audit").tap();
  await expect(page.getByRole("listitem")).toHaveText([
    /^Ran without asking.*curl example.com/,
    /^Allowed by Chrome on.*\d:\d\d.*make.*No rule covers/,
    /^Denied by your rules.*Deny commands that start with git push/,
  ]);

  await phone.link("All sessions").tap();
  await expect(page.getByRole("listitem")).toHaveCount(4);
});

test("the audit starts empty, follows along, and comes a page at a time", async ({ page, phone, daemon }) => {
  await daemon.post("/policy/rules", { action: "allow", kind: "execute", command: "echo" });
  await phone.open("/audit");
  await expect(page.getByText("Nothing has been asked yet")).toBeVisible();

  await daemon.session(script("Many", ...Array.from({ length: 55 }, (_, n) => ask(shell(`echo ${n}.`)))));
  const rows = page.getByRole("listitem");
  await expect(rows.first()).toContainText("echo 54.");
  await expect(rows).toHaveCount(50);
  await phone.button("Show older").tap();
  await expect(rows).toHaveCount(55);
  await expect(rows.last()).toContainText("echo 0.");
  await expect(phone.button("Show older")).toHaveCount(0);
});
