import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures";
import { afterTurn, say, script, subagent, update, waitFor } from "../support/script";
import { which } from "../support/which";

const call = (status: string) => update("tool_call", { toolCallId: "fix", title: "Fix the test", status });

test("a turn that the agent began reads as one in the list, the transcript and the changes", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.ts": "old\n" });
  const [begin, end] = [join(daemon.root, "begin"), join(daemon.root, "end")];
  const work = afterTurn(waitFor(begin), call("in_progress"), waitFor(end), call("completed"), say("Fixed"));
  const session = await daemon.session(script("Watch the tests", say("Watching"), work));
  await daemon.logs(session, ({ type }) => type === "turn_ended");
  await phone.open();
  writeFileSync(begin, "");
  await page
    .getByRole("region", { name: "Running" })
    .getByRole("link", { name: /^Watch the tests/ })
    .tap();
  await expect(phone.transcript).toContainText(/Watching.*The agent went on by itself.*Fix the test/s);
  await expect(phone.transcript.locator(".prompt")).toHaveCount(1);
  await expect(phone.button("Cancel turn")).toBeVisible();

  project.write({ "a.ts": "new\n" });
  writeFileSync(end, "");
  await phone.link(/^1 file/).tap();
  await expect(page.getByRole("option", { selected: true })).toHaveText("Work that the agent began · 1 file");
});

test("subagents and commands left running are listed, with Stop where there is a way", async ({
  page,
  phone,
  daemon,
}) => {
  symlinkSync(which("sleep") ?? "sleep", join(daemon.env.PATH, "sleep"));
  const session = await phone.openSession(script("Serve", ["child"], say("Up")));
  const tasks = page.getByRole("region", { name: "Background tasks" }).getByRole("listitem");
  await expect(tasks).toHaveCount(1);
  await daemon.prompt(session, script("Review", subagent("Review the API", "running"), say("Asked")));
  await expect(tasks).toHaveCount(2);
  await expect(phone.button(/^Stop: /)).toHaveCount(1);
  await expect(phone.transcript).toContainText("The agent went on by itself");
  await expect(phone.button(/^Subagent: Review the API/)).toContainText("Running");
  await phone.link("Back").tap();
  await page.getByText("2 running in the background").tap();

  await phone.button("Stop: sleep 120").tap();
  await expect(tasks).toHaveText(["Review the API"]);
  await phone.button("Session settings").tap();
  await phone.button("Stop agent").tap();
  await expect(tasks).toHaveCount(0);
});
