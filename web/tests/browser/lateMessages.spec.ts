import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Route } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { hang, say, script, waitFor } from "../support/script";

test("a steer, an interrupt and a cancel that arrive late leave a later turn alone", async ({
  page,
  phone,
  daemon,
}) => {
  const gate = join(daemon.root, "gate");
  const session = await phone.openSession(script("Seen", say("First"), waitFor(gate)));
  await expect(phone.messages).toHaveText("First");
  const cancel = new Promise<Route>((hold) => page.route("**/cancel*", hold));
  await page.route("**/prompts", (route) => route.abort());
  await phone.button("Cancel turn").tap();
  await phone.send(script("Written offline", say("Second"), hang));
  await phone.send("A steer", "Steer");
  await phone.send("An interrupt", "Interrupt");
  await phone.button("Evidence").tap();

  writeFileSync(gate, "");
  await daemon.reaches(session, "idle");
  await page.unroute("**/prompts");
  await expect(phone.queue.getByRole("listitem")).toHaveText(["A steer", "An interrupt", /exact command/]);
  await expect(phone.messages).toHaveText(["First", "Second"]);
  await (await cancel).continue();
  await expect(page.locator(".toast")).toContainText("Nothing was cancelled");
  expect(await daemon.queue(session)).toMatchObject(Array(3).fill({ delivery: "queue", held: false }));
  await expect(phone.status).toHaveText("Running");
});

test("after a cancel, the queue lists its prompts in the order in which they run", async ({
  phone,
  daemon,
}) => {
  const gate = join(daemon.root, "gate");
  const session = await phone.openSession(script("Long job", hang));
  await expect(phone.status).toHaveText("Running");
  await phone.send("Before the cancel");
  await expect(phone.queue).toContainText("1 queued");
  await phone.button("Cancel turn").tap();
  await expect(phone.queue).toContainText("1 held");
  await daemon.prompt(session, script("Next job", waitFor(gate)));
  await phone.send("After the cancel");
  const rows = phone.queue.getByRole("listitem");
  await expect(rows).toHaveText(["After the cancel", /Before the cancel/]);
  expect(await daemon.cli("queue")).toMatch(/After the cancel.*Before the cancel/s);

  await phone.button("Edit queue").tap();
  await expect(phone.button(/^Move (up|down)$/).and(phone.page.locator(":enabled"))).toHaveCount(0);
  await phone.button("Close").tap();
  writeFileSync(gate, "");
  await expect(phone.transcript).toContainText("After the cancel");
  await expect(rows).toHaveText([/Before the cancel/]);
});

test("a message whose answer was lost is replaced by its edit, and recalled by Remove", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession(script("Long job", hang));
  await expect(phone.status).toHaveText("Running");
  const outbox = page.getByRole("list", { name: "Outbox" });
  const queued = phone.queue.getByRole("listitem");
  async function sendUnanswered(text: string, then: "Edit" | "Remove") {
    await page.route("**/prompts", (route) => route.fetch().then(() => route.abort()));
    await phone.send(text);
    await outbox.getByRole("button", { name: then }).tap();
    await page.unrouteAll({ behavior: "wait" });
  }

  await sendUnanswered("Dploy it", "Edit");
  await expect(queued).toHaveText("Dploy it");
  await page.reload();
  await phone.send("Deploy it");
  await expect(queued).toHaveText("Deploy it");
  await sendUnanswered("Never mind", "Remove");
  await daemon.logs(session, (event) => event.type === "prompt" && event.text === "Never mind");
  await expect.poll(() => daemon.queue(session)).toMatchObject([{ text: "Deploy it" }]);

  await phone.button("Cancel turn").tap();
  await expect(phone.status).toHaveText("Idle");
  await sendUnanswered("Tag v1", "Edit");
  await expect(phone.messages).toHaveText("ok");
  await phone.send("Tag v2");
  await expect(outbox).toContainText(/Tag v2.*already got this message/);
  await phone.button("Send the edit too").tap();
  await expect(phone.transcript.locator(".prompt")).toHaveText([/Long job/, "Tag v1", "Tag v2"]);
});
