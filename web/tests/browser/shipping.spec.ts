import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import type { Phone } from "../support/phone";
import { ask, script, shell } from "../support/script";
import { finishedTask, initForShipping, read, setCheck } from "../support/shipping";

const MEND = "echo new > a.txt";

const inSheet = (phone: Phone, name: string) => phone.sheet.getByRole("button", { name, exact: true });

async function openShip(phone: Phone, session: string) {
  await phone.open(`/sessions/${session}`);
  await phone.button("Ship").tap();
}

test.beforeEach(({ project }) => initForShipping(project));

test("a finished task is merged and cleaned up in three taps, and a double tap is only one", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  setCheck(daemon, project, "read line < a.txt; test $line = new");
  const { id, worktree } = await finishedTask(daemon, project, MEND);
  await phone.open(`/sessions/${id}`);
  const strayMerge = await phone.tapAsSoonAs(".sheet .primary.large");
  await phone.button("Ship").tap();
  await expect(phone.sheet).toContainText("mend into main");
  await expect(phone.sheet).toContainText("Check passed");
  await strayMerge();

  await inSheet(phone, "Merge").tap();
  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into main");
  expect(project.git("log", "--format=%s")).toBe("Mend the first line\nAdd files\n");
  expect(read(project, "a.txt")).toBe("new\n");

  await inSheet(phone, "Clean up").tap();
  await expect(page).toHaveURL(/#\/$/);
  expect(existsSync(worktree.folder)).toBe(false);
  expect(await daemon.get(`/sessions/${id}`)).toMatchObject({ archived: true, worktree: null });
  await page.goto(`${daemon.url}/#/sessions/${id}`);
  await expect(phone.transcript.getByRole("region", { name: "Ship" })).toContainText("Merged into main");
});

test("an edited message outlasts a look at the changes, and a merge shows on the row until it is cleaned up", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.git("branch", "next");
  const { id } = await finishedTask(daemon, project, `${MEND}; git commit -qam "By the agent"; : > b.txt`);
  await openShip(phone, id);
  await page.getByLabel("Commit message").fill("첫 줄 수정");
  await phone.sheet.getByRole("link", { name: "Changes" }).tap();
  await expect(phone.heading("Changes")).toBeVisible();
  await phone.button("Ship").tap();
  await expect(page.getByLabel("Commit message")).toHaveValue("첫 줄 수정");
  await inSheet(phone, "Merges as one commit").tap();
  await page.getByRole("switch", { name: /Squash/ }).uncheck();
  await page.getByRole("combobox", { name: "Base" }).selectOption("next");
  await expect(phone.sheet).toContainText("mend into next");
  await inSheet(phone, "Merge").tap();

  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into next");
  expect(project.git("log", "--format=%s", "next^2")).toBe("첫 줄 수정\nBy the agent\nAdd files\n");
  expect(project.git("log", "--format=%s", "main")).toBe("Add files\n");
  await page.goto(`${daemon.url}/#/`);
  await phone.link(/Merged into next/).tap();
  await phone.button("Finish").tap();
  await expect(inSheet(phone, "Clean up")).toBeVisible();
});

test("with no worktree, only the ticked files are committed, and then pushed", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  const remote = join(daemon.root, "remote.git");
  project.git("clone", "--quiet", "--bare", ".", remote);
  project.git("remote", "add", "origin", remote);
  project.git("fetch", "--quiet");
  project.write({ "mine.txt": "draft" });
  const id = await daemon.session();
  await project.turn(id, "Mend it", { "a.txt": "new\n", "b.txt": "b" });
  await openShip(phone, id);
  await expect(page.getByRole("checkbox", { name: "mine.txt" })).not.toBeChecked();
  await expect(inSheet(phone, "Merge")).toHaveCount(0);
  await page.getByRole("checkbox", { name: "b.txt" }).uncheck();
  await inSheet(phone, "Commit").tap();

  await expect(phone.sheet.getByRole("status")).toContainText("Committed as");
  expect(project.git("status", "--short")).toBe("?? b.txt\n?? mine.txt\n");
  await expect(page.getByRole("checkbox", { name: "a.txt" })).toHaveCount(0);
  await inSheet(phone, "Push").tap();
  await expect(phone.sheet.getByRole("status")).toHaveText("Pushed to origin");
  expect(project.git("-C", remote, "ls-tree", "--name-only", "main")).toBe("a.txt\n");
});

test("a failing check stops it, shows its output, and is overruled only on purpose", async ({
  phone,
  daemon,
  project,
}) => {
  setCheck(daemon, project, "echo $((1 + 1)) tests are red; false");
  const { id } = await finishedTask(daemon, project, MEND);
  await openShip(phone, id);
  const stray = await phone.tapAsSoonAs(".sheet .button.danger");
  await inSheet(phone, "Merge").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("The check didn't pass");
  await expect(phone.sheet).toContainText("2 tests are red");
  await stray();
  await expect(inSheet(phone, "Merge anyway")).toBeEnabled();
  expect(read(project, "a.txt")).toBe("old\n");

  await inSheet(phone, "Merge anyway").tap();
  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into main");
});

test("a conflict names its files, and is handed to the agent", async ({ phone, daemon, project }) => {
  const { id } = await finishedTask(daemon, project, MEND);
  project.commit({ "a.txt": "other\n" });
  await openShip(phone, id);
  await expect(phone.sheet).toContainText("The work conflicts with its base");
  await inSheet(phone, "Merge").tap();
  await expect(phone.sheet.getByText("a.txt", { exact: true })).toBeVisible();
  await inSheet(phone, "Have the agent resolve them").tap();

  await expect(phone.sheet).toHaveCount(0);
  await expect(phone.transcript.locator(".prompt").nth(1)).toContainText("a.txt");
  expect(project.git("status", "--short") + read(project, "a.txt")).toBe("other\n");
});

test("a hook's refusal is shown as text, also after the sheet was closed", async ({
  phone,
  daemon,
  project,
}) => {
  const { id } = await finishedTask(daemon, project, MEND);
  const hook = project.path(".git/hooks/pre-commit");
  project.write({ ".git/hooks/pre-commit": "#!/bin/sh\necho '<b>No tabs</b>'; exit 1\n" });
  chmodSync(hook, 0o755);
  await openShip(phone, id);
  await inSheet(phone, "Merge").tap();
  await expect(phone.sheet).toContainText("<b>No tabs</b>");
  await inSheet(phone, "Close").tap();

  await expect(phone.transcript).toContainText("A git hook refused");
  await phone.button("Details").tap();
  await expect(phone.sheet).toContainText("<b>No tabs</b>");
  await expect(phone.sheet).toContainText("mend into main · 1 file to commit");
  rmSync(hook);
  await inSheet(phone, "Try again").tap();
  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into main");
});

test("a secret file stays out, and cleaning up asks before it loses that", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  const { id, worktree } = await finishedTask(daemon, project, `${MEND}; echo A=1 > .env`);
  await openShip(phone, id);
  await expect(page.getByRole("checkbox", { name: /\.env.*looks like a secret/ })).not.toBeChecked();
  await inSheet(phone, "Merge").tap();
  await inSheet(phone, "Clean up").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("1 file with uncommitted changes");
  expect(project.git("ls-files")).toBe("a.txt\n");
  expect(existsSync(worktree.folder)).toBe(true);

  await inSheet(phone, "Yes, discard this work").tap();
  await expect(page).toHaveURL(/#\/$/);
  expect(existsSync(worktree.folder)).toBe(false);
});

test("merged work is not cleaned up under an agent that is at work again", async ({
  phone,
  daemon,
  project,
}) => {
  const { id } = await finishedTask(daemon, project, MEND);
  await openShip(phone, id);
  await inSheet(phone, "Merge").tap();
  await expect(inSheet(phone, "Clean up")).toBeVisible();
  await daemon.prompt(id, script("One more thing", ask(shell("make more"))));
  await expect(phone.sheet).toContainText("The agent is still working");
  await expect(inSheet(phone, "Clean up")).toHaveCount(0);
});

test("a request that got no answer is sent again under its id", async ({ page, phone, daemon, project }) => {
  const { id } = await finishedTask(daemon, project, MEND);
  const ids: string[] = [];
  await page.route("**/ship", (route) => {
    if (route.request().method() !== "POST") return route.continue();
    return ids.push(route.request().postDataJSON().id) === 1 ? route.abort() : route.continue();
  });
  await openShip(phone, id);
  await inSheet(phone, "Merge").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("Your computer didn't answer");
  await inSheet(phone, "Try again").tap();

  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into main");
  expect(ids).toEqual([ids[0], ids[0]]);
});

test("a merge that waits for the check goes on through a reload", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  const gate = join(daemon.root, "gate");
  const { id } = await finishedTask(daemon, project, MEND);
  setCheck(daemon, project, `echo $((3 * 4)) tests; until test -e ${gate}; do /bin/sleep 0.1; done`);
  await openShip(phone, id);
  await inSheet(phone, "Merge").tap();
  await until("the shipment", async () => (await daemon.get(`/sessions/${id}`)).shipping);
  await page.reload();
  await phone.button("Merging…").tap();
  await expect(phone.sheet).toContainText("Waiting for the check");
  await expect(phone.sheet).toContainText("12 tests");

  writeFileSync(gate, "");
  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into main");
});

test("a base that already has the work can be swapped for another", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  const { id, worktree } = await finishedTask(daemon, project, MEND);
  worktree.commit({});
  project.git("branch", "ahead", "mend");
  await openShip(phone, id);
  await phone.button("Merges as one commit").tap();
  const base = page.getByRole("combobox", { name: /^Base/ });
  await base.selectOption("ahead");
  await expect(phone.sheet).toContainText(/All of this work is in ahead|There is nothing to ship/);
  await base.selectOption("main");
  await expect(inSheet(phone, "Merge")).toBeVisible();
});
