import { existsSync, mkdirSync, renameSync } from "node:fs";
import type { Daemon } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import type { Phone } from "../support/phone";
import { Project } from "../support/project";

/** Opens the settings of a session whose worktree has a commit, a changed file and an ignored one. */
async function openWithUnmergedWork(phone: Phone, daemon: Daemon) {
  new Project(daemon).init({ ".gitignore": "local.db\n" });
  const { id, worktree } = await daemon.post("/sessions", {
    agent: "script",
    cwd: daemon.work,
    worktree: true,
  });
  const copy = new Project(daemon, worktree.path);
  copy.commit({ "done.txt": "x" });
  copy.write({ "draft.txt": "x", "local.db": "x" });
  await phone.open(`/sessions/${id}`);
  await phone.button("Session settings").tap();
  return copy.folder;
}

test("a session in git can take its own worktree, which goes with one yes while it is clean", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.txt": "a" });
  await phone.open("/new");
  const own = page.getByRole("switch", { name: /Own worktree and branch/ });
  await phone.button("shop").tap();
  await expect(own).toBeVisible();
  await phone.button("Parent folder").tap();
  await expect(own).toHaveCount(0);
  await phone.button("shop").tap();
  await own.check();
  await phone.button("Start session").tap();

  await expect(phone.status).toHaveText("Idle");
  const [{ worktree }] = (await daemon.get("/sessions")).sessions;
  await expect(page.getByRole("banner")).toContainText(worktree.branch);

  await phone.button("Session settings").tap();
  await phone.button("Remove worktree").tap();
  await page
    .getByRole("dialog", { name: "Remove this worktree?" })
    .getByRole("button", { name: "Remove worktree" })
    .tap();
  await expect(page.getByRole("banner")).not.toContainText(worktree.branch);
  await expect(phone.transcript).toContainText("Worktree removed by Chrome");
  expect(existsSync(worktree.path)).toBe(false);
});

test("unmerged work goes only after a second yes that names it", async ({ phone, daemon }) => {
  const folder = await openWithUnmergedWork(phone, daemon);
  await phone.button("Remove worktree").tap();
  await expect(phone.sheet).toContainText("local.db");
  await phone.button("Remove worktree").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText(
    /1 file with uncommitted changes\s1 commit that no other branch has/,
  );
  expect(existsSync(folder)).toBe(true);

  await phone.button("Yes, discard this work").tap();
  await expect(phone.sheet).toHaveCount(0);
  expect(existsSync(folder)).toBe(false);
});

for (const [button, kept] of [
  ["Delete, but keep the worktree", true],
  ["Yes, discard this work", false],
] as const) {
  test(`a session with unmerged work is deleted by “${button}”`, async ({ phone, daemon }) => {
    const folder = await openWithUnmergedWork(phone, daemon);
    await phone.button("Delete session").tap();
    await expect(phone.heading("Delete this session?")).toBeVisible();
    await phone.button("Delete session").tap();
    await expect(phone.heading("Discard unmerged work?")).toBeVisible();
    await phone.button(button).tap();
    await expect(phone.button(/Try the demo/)).toBeVisible();
    expect(existsSync(folder)).toBe(kept);
  });
}

test("a worktree whose project has moved can be discarded", async ({ phone, daemon }) => {
  const folder = await openWithUnmergedWork(phone, daemon);
  renameSync(daemon.work, `${daemon.work}-moved`);
  mkdirSync(daemon.work);
  await phone.button("Remove worktree").tap();
  await expect(phone.sheet).toContainText("has moved or is gone");
  await phone.button("Remove worktree").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("Can't tell what this worktree holds");
  await phone.button("Yes, discard this work").tap();
  await expect(phone.sheet).toHaveCount(0);
  expect(existsSync(folder)).toBe(false);
});

test("a message to a renamed project is kept, and goes once the new place is chosen", async ({
  page,
  phone,
  daemon,
}) => {
  await phone.openSession("Hello");
  await expect(phone.status).toHaveText("Idle");
  const moved = `${daemon.work}-moved`;
  renameSync(daemon.work, moved);
  await phone.send("Still there?");
  await phone.button(/is gone. Choose its new place/).tap();
  await page.getByRole("textbox", { name: "Folder path" }).fill(moved);
  await phone.button("Use this folder").tap();
  const line = phone.transcript.getByText(`Now working in ${moved}`);
  // The folder is part of the sentence, and no column beside it.
  await expect(line.locator("code")).toHaveCSS("display", "inline");
  await expect(phone.button(/is gone/)).toHaveCount(0);
  mkdirSync(daemon.work);

  await phone.button("Try again").tap();
  await expect(phone.transcript).toContainText("Still there?");
});

test("a double tap on Delete is not taken for its confirmation", async ({ phone, daemon }) => {
  await phone.openSession();
  await phone.button("Session settings").tap();
  const expectTap = await phone.tapAsSoonAs('[aria-label="Delete this session?"] .danger');
  await phone.button("Delete session").tap();
  await expectTap();
  await expect(phone.heading("Delete this session?")).toBeVisible();
  await expect(phone.button("Delete session")).toBeEnabled();
  expect((await daemon.get("/sessions")).sessions).toHaveLength(1);

  await phone.button("Delete session").tap();
  await expect(phone.button(/Try the demo/)).toBeVisible();
});

test("a session deleted elsewhere leaves the screen and the list", async ({ phone, daemon }) => {
  const session = await phone.openSession("Hello");
  await expect(phone.field).toBeVisible();
  await daemon.request("DELETE", `/sessions/${session}`);
  await expect(phone.heading("This session was deleted")).toBeVisible();
  await phone.link("See all sessions").tap();
  await expect(phone.button(/Try the demo/)).toBeVisible();
});
