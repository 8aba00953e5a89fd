import { until } from "../../support/daemon";
import { hang, script } from "../../support/script";
import { expect } from "../../support/widget";
import { test } from "./panelSite";

test("an edit after a lost answer replaces the message, or says that it came too late", async ({
  page,
  widget,
  site,
  daemon,
}) => {
  await page.goto(site);
  await widget.open();
  async function sendUnanswered(text: string) {
    await page.route("**/prompts", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await widget.field.fill(text);
    await widget.button("Send").click();
    await expect(widget.panel.getByRole("alert")).toContainText("Not sent.");
  }

  await sendUnanswered(script("Long job", hang));
  const session = await until("the session", async () => (await daemon.get("/sessions")).sessions[0]?.id);
  await daemon.reaches(session, "running");
  await expect(widget.panel.getByRole("log")).toContainText("Long job");
  await widget.field.fill("Shorter job");
  await widget.button("Send").click();
  await expect(widget.panel.getByRole("alert")).toContainText("already got this message");
  expect(await daemon.queue(session)).toEqual([]);
  await widget.send("Shorter job");

  await sendUnanswered("Dploy it");
  await widget.send("Deploy it");
  expect(await daemon.queue(session)).toMatchObject([{ text: "Shorter job" }, { text: "Deploy it" }]);
});

test("an edit that is sent as a new message says that it failed, and runs once", async ({
  page,
  widget,
  site,
  daemon,
}) => {
  await page.goto(site);
  await widget.open();
  await widget.send(script("Long job", hang));
  const session = await until("the session", async () => (await daemon.get("/sessions")).sessions[0]?.id);
  await daemon.reaches(session, "running");
  await widget.send("Queued");
  await widget.button("Edit queue").click();
  await widget.panel.getByRole("button", { name: "Edit", exact: true }).click();
  await widget.panel.getByLabel("Queued message").fill("Edited");
  const [{ id }] = await daemon.queue(session);
  await daemon.request("DELETE", `/sessions/${session}/prompts/${id}`);

  await page.route("**/prompts", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await widget.button("Send as a new message").click();
  await expect(widget.panel.getByRole("dialog").getByRole("alert")).toHaveCount(2);
  await widget.button("Send as a new message").click();
  await expect(widget.panel.getByLabel("Queued message")).toHaveCount(0);
  expect(await daemon.queue(session)).toMatchObject([{ text: "Edited" }]);
});

test("review comments go on to the next conversation if their session is deleted", async ({
  page,
  widget,
  site,
  daemon,
}) => {
  await page.goto(site);
  await widget.open();
  await widget.send("Hello");
  await expect(widget.panel.getByRole("log")).toContainText("ok");
  const [{ id }] = (await daemon.get("/sessions")).sessions;
  const comment = { id: "1", path: "a.txt", line: 1, removed: false, quote: "one", text: "Why one?" };
  await widget.field.evaluate(
    (_, [id, comment]) => localStorage.setItem(`longleash.comments.${id}`, JSON.stringify([comment])),
    [id, comment],
  );
  await daemon.request("DELETE", `/sessions/${id}`);
  await page.reload();
  await expect(widget.panel.getByText("Why one?")).toBeVisible();
  await widget.button("Send").click();
  await expect(widget.panel.getByRole("log")).toContainText("Why one?");
});
