import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, hang, say, script, shell, waitFor } from "../support/script";

test.use({ config: scriptAgent("steerable", "--caps", "steer") });

test("a steer joins the turn where the agent takes one, and the transcript shows where", async ({
  page,
  phone,
  daemon,
}) => {
  const gate = join(daemon.root, "gate");
  await phone.openSession(script("Work", say("Before"), waitFor(gate), say("After")), "steerable");
  await expect(phone.messages).toHaveText("Before");
  await expect(page.getByText("A follow-up joins this turn")).toBeVisible();
  await phone.field.fill("/compact now");
  await phone.button("Steer").tap();
  await expect(page.getByText("Stops this turn after its current step")).toBeVisible();
  await phone.field.fill("Also update the docs");
  await expect(page.getByText("Joins this turn without stopping it")).toBeVisible();
  await phone.button("Send").tap();
  await expect(phone.transcript).toContainText("Also update the docsJoined the running turn");
  await expect(phone.queue).toHaveCount(0);
  await expect(page.getByRole("list", { name: "Outbox" })).toHaveCount(0);

  await phone.button("Constraint").tap();
  await expect(phone.transcript.getByText("Joined the running turn")).toHaveCount(2);
  writeFileSync(gate, "");
  await expect(phone.status).toHaveText("Idle");
  await page.reload();
  await expect(phone.transcript).toContainText(
    /Before\s*Also update the docsJoined.*migrations.*Joined.*After/s,
  );
  await expect(phone.transcript).not.toContainText("Turn cancelled");
});

test("elsewhere the composer says that a steer stops the turn, and it does", async ({ page, phone }) => {
  await phone.openSession(script("Work", say("Before"), hang));
  await expect(phone.messages).toHaveText("Before");
  await expect(page.getByText("A follow-up stops this turn first")).toBeVisible();
  await phone.field.fill("Also update the docs");
  await phone.button("Steer").tap();
  await expect(page.getByText("Stops this turn after its current step")).toBeVisible();
  await phone.button("Send").tap();
  await expect(phone.transcript).toContainText(/Turn cancelled.*Also update the docs\s*ok/s);
});

for (const [agent, promise, outcome] of [
  ["steerable", "Your reason joins this turn", "Joined the running turn"],
  ["script", "This turn stops", "Turn cancelled"],
] as const) {
  test(`a deny's reason does what it says with the agent "${agent}"`, async ({ page, phone }) => {
    await phone.openSession(script("Clean", ask(shell("rm -r build")), hang), agent);
    await phone.button("Deny with a reason…").tap();
    await expect(phone.approval).toContainText(promise);
    await page.getByLabel("Why not?").fill("Run make clean instead");
    await phone.button("Deny and send").tap();
    await expect(phone.transcript).toContainText(outcome);
  });
}
