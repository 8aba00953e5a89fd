import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { question, say, script } from "../support/script";

/** Gives a reader of the answers that the agent has got. */
function recordAnswers(daemon: Daemon) {
  const journal = join(daemon.root, "journal");
  daemon.configure(scriptAgent("script", "--journal", journal));
  const lines = () => readFileSync(journal, "utf8").trim().split("\n");
  return () => lines().flatMap((line) => JSON.parse(line).result ?? []);
}

test("a question is a form in the inbox, whose values outlive a failed send", async ({
  page,
  phone,
  daemon,
}) => {
  const answers = recordAnswers(daemon);
  const fields = {
    target: { type: "string", title: "Target", enum: ["staging", "production"] },
    regions: {
      type: "array",
      title: "Regions",
      items: { type: "string", enum: ["Seoul", "Dublin"] },
      default: ["Seoul"],
    },
    replicas: { type: "integer", title: "Replicas", minimum: 1, maximum: 5, default: 2 },
    share: { type: "number", title: "Share", default: 0.5 },
    notify: { type: "boolean", title: "Notify the team" },
    note: { type: "string", title: "Note", description: "It goes in the changelog." },
    day: { type: "string", title: "Day", format: "date" },
    at: { type: "string", title: "At", format: "date-time", default: "2027-01-08T09:30:00Z" },
  };
  await daemon.session(
    script("Deploy", question("Where should this go?", fields, ["target"]), say("Deploying")),
  );
  await phone.open();
  await phone.link(/script asks.*Where should this go/).tap();
  await expect(phone.heading("script asks")).toBeVisible();
  const replicas = page.getByRole("textbox", { name: "Replicas" });
  await replicas.fill("9");
  await phone.button("Submit").tap();
  await expect(page.getByRole("alert")).toHaveText(["This needs an answer.", "From 1 to 5"]);

  await page.getByLabel("production").check();
  await page.getByLabel("Dublin").check();
  await replicas.fill("3");
  await phone.button("No").tap();
  await page.getByRole("textbox", { name: "Note" }).fill("금요일 배포");
  await page.setViewportSize({ width: 320, height: 568 });
  expect(await phone.overflowing()).toEqual([]);
  await page.route("**/v1/approvals/*", (route) => route.abort(), { times: 1 });
  await phone.button("Submit").tap();
  await expect(page.locator(".toast")).toContainText("didn't answer");
  await phone.button("Answer later").tap();
  await phone.button(/Review/).tap();
  await phone.button("Submit").tap();

  await expect(phone.messages).toHaveText("Deploying");
  await expect(phone.transcript).toContainText(/Answered by .*Where should this go/);
  const content = {
    target: "production",
    regions: ["Seoul", "Dublin"],
    replicas: 3,
    share: 0.5,
    notify: false,
    note: "금요일 배포",
    at: "2027-01-08T09:30:00.000Z",
  };
  expect(answers()).toEqual([{ action: "accept", content }]);
});

test("a question ignores a press from before it was seen, and can be declined or dismissed", async ({
  page,
  phone,
  daemon,
}) => {
  const answers = recordAnswers(daemon);
  await phone.openSession(script("Ask", question("First?"), question("Second?"), say("Never mind")));
  await expect(phone.button("Submit")).toBeEnabled();
  await phone.button("Submit").hover();
  await page.mouse.down();
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await page.mouse.up();

  await phone.button("Decline").tap();
  await expect(page.getByRole("region", { name: "Question" })).toContainText("Second?");
  await phone.button("Dismiss").tap();
  await expect(phone.messages).toHaveText("Never mind");
  await expect(phone.transcript).toContainText(/Declined by .*First.*Dismissed by .*Second/);
  expect(answers()).toEqual([{ action: "decline" }, { action: "cancel" }]);
});

test("a number reaches the agent with the digits that were typed or offered", async ({
  page,
  phone,
  daemon,
}) => {
  recordAnswers(daemon);
  const fields = {
    amount: { type: "integer", title: "Amount" },
    account: { type: "integer", title: "Account", default: "WIDE" },
    rate: { type: "number", title: "Rate", minimum: 0.25 },
  };
  const steps = script("Pay", question("How much?", fields, ["amount"]), say("Paying"));
  await daemon.session(steps.replace('"WIDE"', "9007199254740993"));
  await phone.open();
  await phone.link(/script asks.*How much/).tap();
  await expect(page.getByRole("textbox", { name: "Account" })).toHaveValue("9007199254740993");
  await page.getByRole("textbox", { name: "Amount" }).fill("25000000000000000001.5");
  await page.getByRole("textbox", { name: "Rate" }).fill(".50");
  await phone.button("Submit").tap();
  await expect(page.getByRole("alert")).toHaveCount(1);
  await page.getByRole("textbox", { name: "Amount" }).fill("25000000000000000001");
  await phone.button("Submit").tap();

  await expect(phone.messages).toHaveText("Paying");
  expect(readFileSync(join(daemon.root, "journal"), "utf8")).toContain(
    '{"amount": 25000000000000000001, "account": 9007199254740993, "rate": 0.5}',
  );
});

test("a form's formats and patterns are checked, and an optional pick can be cleared", async ({
  page,
  phone,
  daemon,
}) => {
  const answers = recordAnswers(daemon);
  const fields = {
    email: { type: "string", title: "Email", format: "email" },
    site: { type: "string", title: "Site", format: "uri" },
    // A backtracking engine would take years to find that the first answer doesn't match.
    code: { type: "string", title: "Code", pattern: "^(a+)+$" },
    notify: { type: "boolean", title: "Notify", default: true },
    size: { type: "string", title: "Size", enum: ["small", "large"], default: "small" },
  };
  await phone.openSession(script("Sign up", question("Who?", fields), say("Signed up")));
  const fill = (name: string, text: string) => page.getByRole("textbox", { name }).fill(text);
  await fill("Email", "not an email");
  await fill("Site", "example.com");
  await fill("Code", `${"a".repeat(80)}!`);
  await phone.button("Submit").tap();
  await expect(page.getByRole("alert")).toHaveText([/an email address/, /a whole address/, /the pattern/]);
  const { id } = await daemon.nextApproval();
  await expect(daemon.cli("answer", id, "email=me", "code=b")).rejects.toThrow(
    /an email address.*that matches/,
  );

  await fill("Email", "me@example.com");
  await expect(page.getByRole("alert")).toHaveCount(2);
  await fill("Site", "https://example.com");
  await fill("Code", "aaa");
  for (const name of ["Notify", "Size"])
    await page.getByRole("group", { name }).getByRole("button", { name: "Clear" }).tap();
  await phone.button("Submit").tap();
  await expect(phone.messages).toHaveText("Signed up");
  const content = { email: "me@example.com", site: "https://example.com", code: "aaa" };
  expect(answers()).toEqual([{ action: "accept", content }]);
});
