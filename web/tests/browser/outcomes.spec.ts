import { expect, test } from "../support/fixtures";
import { ask, say, script, shell, update } from "../support/script";

test("a request that ended with no answer says what ended it", async ({ page, phone, daemon }) => {
  const session = await daemon.session(script("First", ask(shell("make"))));
  const cancelled = await daemon.nextApproval();
  await daemon.post(`/sessions/${session}/cancel`);
  await daemon.reaches(session, "idle");
  await daemon.prompt(session, script("Second", ask(shell("make deploy"))));
  const { id } = await daemon.nextApproval();
  await daemon.kill("SIGTERM");
  await daemon.start();

  await phone.open(`/sessions/${session}/approvals/${id}`);
  await expect(page.getByRole("alert")).toContainText(/no longer waits.*Cancelled by a restart/);
  await expect(phone.transcript).toContainText(/Cancelled in the terminal.*Cancelled by a restart/s);
  await expect(daemon.cli("approve", id.slice(0, 8))).rejects.toThrow("when Longleash restarted");
  const late = daemon.post(`/approvals/${cancelled.id}`, { decision: "allow" });
  await expect(late).rejects.toThrow(/409.*already_resolved.*cancelled with its turn in the terminal/);
  await page.goto(`${daemon.url}/#/audit`);
  await expect(page.getByRole("listitem").first()).toContainText("Cancelled by a restart");
});

test("Always with a broken config names the config, and the request can still be allowed", async ({
  phone,
  daemon,
}) => {
  await phone.openSession(script("Ship", ask(shell("make"))));
  await phone.button("Always…").tap();
  daemon.configure("[policy\n");
  await phone.button("Always").tap();
  await expect(phone.approval.getByRole("alert")).toContainText(/wasn't used.*settings were not changed/s);
  await phone.button("For this session").tap();
  await expect(phone.messages).toHaveText("[allow_once]");
});

test("a denied command reads as denied, and one that was allowed can fail", async ({ page, phone }) => {
  const attempt = (command: string) => {
    const call = { toolCallId: command, ...shell(command) };
    return [update("tool_call", call), ask(call), update("tool_call_update", { ...call, status: "failed" })];
  };
  await phone.openSession(script("Try", ...attempt("make clean"), ...attempt("make all"), say("Tried")));
  await phone.button("Deny").tap();
  await expect(phone.approval).toContainText("make all");
  await phone.button("Allow").tap();
  const calls = phone.transcript.getByRole("button", { name: /^make/ });
  await expect(calls).toHaveText([/make clean\s*Denied/, /make all\s*Failed/]);
  await page.reload();
  await expect(calls).toHaveText([/make clean\s*Denied/, /make all\s*Failed/]);
});

test("a slash command needs no answer, though a prompt does", async ({ phone, daemon }) => {
  const session = await phone.openSession(script("/clear"));
  await daemon.prompt(session, script("Hello"));
  await daemon.prompt(session, script("Last", say("Finished")));
  await expect(phone.messages).toHaveText("Finished");
  await expect(phone.transcript.getByText("The agent gave no answer")).toHaveCount(1);
});
