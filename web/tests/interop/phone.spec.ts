import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "../support/fixtures";
import { PATIENT, test } from "./realAgent";

test("a phone pairs, starts Claude, allows one command, denies another and follows up", async ({
  page,
  phone,
  daemon,
}) => {
  await page.goto(daemon.url);
  await phone.pairByCode((await daemon.pairing()).shortCode);

  await page.getByRole("link", { name: "New session" }).tap();
  await page.getByRole("radio", { name: /^claude(?!.*adapter)/i }).check();
  await phone.button("shop").tap();
  await expect(page.getByLabel("Folder path")).toHaveValue(daemon.work);
  await phone.button("Start session").tap();

  await phone.send("RUN touch allowed.txt");
  await expect(phone.approval.locator("pre")).toHaveText("touch allowed.txt");
  await expect(phone.approval).toContainText(daemon.work);
  expect(existsSync(join(daemon.work, "allowed.txt"))).toBe(false);
  await phone.button("Allow").tap();
  await expect(phone.button("touch allowed.txt Done")).toBeVisible();
  await expect(phone.status).toHaveText("Idle");
  expect(existsSync(join(daemon.work, "allowed.txt"))).toBe(true);

  await phone.send("RUN touch denied.txt");
  await expect(phone.approval.locator("pre")).toHaveText("touch denied.txt");
  await phone.button("Deny").tap();
  await expect(phone.transcript).toContainText("Denied by");
  await expect(phone.status).toHaveText("Idle");

  await phone.send("How did it go?");
  await expect(phone.messages.last()).toHaveText("Hello from the mock model.");
  expect(existsSync(join(daemon.work, "denied.txt"))).toBe(false);
});

test("an idle Claude sleeps with no process left, then wakes, recalls and still asks", async ({
  phone,
  daemon,
}) => {
  daemon.configure(`${PATIENT}idle_seconds = 2\n`);
  await daemon.restart();
  await phone.openSession("The word is marmalade.", "claude");
  await expect(phone.messages).toHaveText("Hello from the mock model.");
  await expect(phone.status).toHaveText("Asleep");
  await expect.poll(daemon.processes).toEqual([]);

  await phone.send("RECALL");
  await expect(phone.messages.last()).toHaveText(/^recall: .*marmalade/);
  await expect(phone.messages).toHaveCount(2);

  await phone.send("RUN touch awake.txt");
  await expect(phone.approval.locator("pre")).toHaveText("touch awake.txt");
  expect(daemon.processes()).not.toEqual([]);
  await phone.button("Allow").tap();
  await expect(phone.button("touch awake.txt Done")).toBeVisible();
  expect(existsSync(join(daemon.work, "awake.txt"))).toBe(true);
});
