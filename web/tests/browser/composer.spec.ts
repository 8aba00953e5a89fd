import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { hang, say, script } from "../support/script";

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
    Checkpoint: /what changed/,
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

test("a send whose answer is lost keeps its text, and runs once when retried", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await page.route("**/prompts", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await phone.field.fill("Deploy it");
  await phone.button("Send").tap();
  await expect(page.getByRole("alert")).toContainText("Not sent.");

  await page.reload();
  await expect(phone.field).toHaveValue("Deploy it");
  await phone.button("Send").tap();
  await expect(phone.field).toHaveValue("");
  expect(await daemon.prompts(session)).toMatchObject([{ text: "Deploy it" }]);
});

test("what is typed during a slow send is kept", async ({ page, phone }) => {
  await phone.openSession();
  await page.route("**/prompts", async (route) => {
    await phone.field.fill("First. And then");
    await route.continue();
  });
  await phone.field.fill("First.");
  await phone.button("Send").tap();
  await expect(phone.messages).toHaveText("ok");
  await expect(phone.field).toHaveValue("And then");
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
