import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { hang, say, script, update } from "../support/script";

test("a message queues behind the turn, is held by a cancel, and runs on Continue", async ({
  page,
  phone,
}) => {
  await phone.openSession(script("Long job", hang));
  await expect(phone.status).toHaveText("Running");
  await phone.send("Then commit");
  const queue = page.getByRole("region", { name: "Queue" });
  await expect(queue).toContainText(/1 queued.*Then commit/);

  await phone.button("Cancel turn").tap();
  await expect(queue).toContainText("1 held");
  await phone.button("Continue").tap();
  await expect(phone.messages).toHaveText("ok");
  await expect(queue).toHaveCount(0);
});

test("what an agent does by itself between turns can be cancelled", async ({ page, phone, daemon }) => {
  const journal = join(daemon.root, "journal");
  daemon.configure(scriptAgent("script", "--journal", journal));
  await phone.openSession(script("Watch", say("Started"), ["late", "Still at it"]));
  await expect(phone.messages).toHaveText(["Started", "Still at it"]);
  await page.reload();
  await expect(phone.status).toHaveText("Idle");

  await phone.button("Cancel").tap();
  await expect(page.locator(".toast")).toContainText("told to stop");
  await expect.poll(() => readFileSync(journal, "utf8")).toContain("session/cancel");

  await phone.send("Thanks");
  await expect(phone.messages.last()).toHaveText("ok");
  await expect(phone.status).toHaveText("Idle");
  await expect(phone.button(/^Cancel/)).toHaveCount(0);
});

for (const delivery of ["Steer", "Interrupt"] as const) {
  test(`${delivery} cuts into the running turn`, async ({ phone, daemon }) => {
    const session = await phone.openSession(script("Long job", hang));
    await expect(phone.status).toHaveText("Running");
    await phone.send("Do this instead", delivery);
    await expect(phone.messages).toHaveText("ok");
    expect((await daemon.prompts(session)).at(-1)).toMatchObject({ delivery: delivery.toLowerCase() });
  });
}

test("each one-tap follow-up steers the running turn", async ({ phone, daemon }) => {
  const session = await phone.openSession();
  const wordings = {
    "Pause and summarise": /what changed/,
    Constraint: /migrations and auth/,
    Evidence: /exact command/,
  };
  for (const [name, wording] of Object.entries(wordings)) {
    await daemon.prompt(session, script("Long job", say(`Before ${name}`), hang));
    await expect(phone.messages.last()).toHaveText(`Before ${name}`);
    await phone.button(name).tap();
    await expect(phone.messages.last()).toHaveText("ok");
    expect((await daemon.prompts(session)).at(-1)).toMatchObject({
      delivery: "steer",
      text: expect.stringMatching(wording),
    });
  }
});

test("a send whose answer is lost runs once", async ({ page, phone, daemon }) => {
  const session = await phone.openSession();
  await page.route("**/prompts", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await phone.send("Deploy it");
  await expect(phone.messages).toHaveText("ok");
  await expect(page.getByRole("list", { name: "Outbox" })).toHaveCount(0);
  expect(await daemon.prompts(session)).toMatchObject([{ text: "Deploy it" }]);
});

test("what waits in the outbox can be edited and removed, and a refusal keeps its text", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  const unsent = page.getByRole("list", { name: "Outbox" }).getByRole("listitem");
  await page.route("**/prompts", (route) => route.abort());
  await phone.send("Dploy it");
  await phone.send("Never mind");
  await expect(unsent).toHaveText([/Dploy it.*Sends once connected/, /Never mind/]);
  await unsent.last().getByRole("button", { name: "Remove" }).tap();
  await phone.button("Edit").tap();
  await page.reload();
  await expect(phone.field).toHaveValue("Dploy it");
  await expect(unsent).toHaveCount(0);

  const error = { code: "queue_full", message: "The queue is full." };
  await page.route("**/prompts", (route) => route.fulfill({ status: 413, json: { error } }));
  await phone.send("Deploy it");
  await expect(unsent).toHaveText(/Deploy it.*Not sent. The queue is full./);
  await page.unroute("**/prompts");
  await phone.button("Try again").tap();
  await expect(phone.messages).toHaveText("ok");
  expect(await daemon.prompts(session)).toMatchObject([{ text: "Deploy it" }]);
});

test("queued messages are reordered, edited and removed, and an edit outlives its message", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession(script("Long job", hang));
  await expect(phone.status).toHaveText("Running");
  for (const text of ["Push", "Comit", "Celebrate"]) await daemon.prompt(session, text);
  await phone.button("Edit queue").tap();
  const rows = phone.sheet.getByRole("listitem");
  await rows.nth(2).getByRole("button", { name: "Remove" }).tap();
  await expect(rows).toHaveText(["Push", "Comit"]);
  await rows.first().getByRole("button", { name: "Move down" }).tap();
  await expect(rows).toHaveText(["Comit", "Push"]);
  await rows.first().getByRole("button", { name: "Edit" }).tap();
  await page.getByLabel("Queued message").fill("Commit");
  await phone.button("Save").tap();
  await expect(rows).toHaveText(["Commit", "Push"]);

  await rows.last().getByRole("button", { name: "Edit" }).tap();
  await page.getByLabel("Queued message").fill("Push the tag too");
  await daemon.post(`/sessions/${session}/prompts`, { text: "Enough", interrupt: true });
  await daemon.reaches(session, "idle");
  await phone.button("Send as a new message").tap();
  await expect(phone.transcript.locator(".prompt")).toHaveText([
    /Long job/,
    "Enough",
    "Commit",
    "Push",
    "Push the tag too",
  ]);
});

test("the one-tap follow-ups can be changed, are kept, and can be reset", async ({ page, phone }) => {
  await phone.openSession("Hello");
  const chips = page.locator(".chip");
  await phone.button("Edit follow-ups").tap();
  await phone.button("Remove: Constraint").tap();
  await phone.button("Edit: Evidence").tap();
  await page.getByLabel("Button label").fill("Proof");
  await phone.button("Save").tap();
  await phone.button("Add a follow-up").tap();
  await page.getByLabel("Button label").fill("Tests");
  await page.getByLabel("What it sends").fill("Run the tests.");
  await phone.button("Save").tap();
  // A list that was saved under the first default's former name shows its present one.
  await page.evaluate(() => {
    const saved = localStorage.getItem("longleash.followUps") ?? "";
    localStorage.setItem("longleash.followUps", saved.replace("Pause and summarise", "Checkpoint"));
  });
  await page.reload();
  await expect(chips).toHaveText(["Pause and summarise", "Proof", "Tests"]);
  await phone.button("Tests").tap();
  await expect(phone.transcript).toContainText("Run the tests.");

  await phone.button("Edit follow-ups").tap();
  await phone.button("Reset to the defaults").tap();
  await phone.button("Yes, discard my follow-ups").tap();
  await expect(chips).toHaveText(["Pause and summarise", "Constraint", "Evidence"]);
});

test("/ completes the agent's commands, and @ the names of files", async ({ page, phone, project }) => {
  project.init({ "src/login.ts": "", "README.md": "" });
  const availableCommands = [
    { name: "compact", description: "Summarise the conversation" },
    { name: "review", description: "Review a file", input: { hint: "path" } },
  ];
  await phone.openSession(
    script("Hello", update("available_commands_update", { availableCommands }), say("Hi")),
  );
  await expect(phone.messages).toHaveText("Hi");
  const options = page.getByRole("option");
  await phone.field.pressSequentially("/");
  await expect(options).toHaveText([/compact.*Summarise/, /review path/]);
  await phone.field.press("ArrowDown");
  await phone.field.press("Tab");
  await phone.field.pressSequentially("@log");
  await expect(options).toHaveText("@src/login.ts");
  await options.tap();
  await expect(phone.field).toHaveValue("/review @src/login.ts ");
  await expect(options).toHaveCount(0);
});

test("on a touch screen Enter makes a new line", async ({ phone }) => {
  await phone.openSession();
  await phone.field.pressSequentially("a\nb");
  await expect(phone.field).toHaveValue("a\nb");
});

test("the mode can be chosen, and the agent stopped and woken", async ({ page, phone, daemon }) => {
  const session = await phone.openSession();
  await phone.button("Session settings").tap();
  await page.getByLabel("Mode").selectOption("careful");
  await expect.poll(async () => (await daemon.get(`/sessions/${session}`)).options[0].value).toBe("careful");
  await expect(page.getByLabel("Mode")).toHaveValue("careful");

  await phone.button("Stop agent").tap();
  await expect(phone.status).toHaveText("Asleep");
  await phone.send("Wake up");
  await expect(phone.messages).toHaveText("ok");
});
