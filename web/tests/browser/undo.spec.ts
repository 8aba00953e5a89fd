import { existsSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "../support/fixtures";

const read = (path: string) => readFileSync(path, "utf8");

test("a turn is undone after a preview, and the undo is reversed", async ({ page, phone, project }) => {
  project.init({ "a.txt": "old\n", "mine.txt": "old\n", "later.txt": "old\n" });
  const session = await phone.openSession();
  const reported = { "a.txt": "new\n", "added.txt": "new\n", "later.txt": "new\n" };
  await project.turn(session, "Edit", reported, () => project.write({ "mine.txt": "mine\n" }));
  project.write({ "later.txt": "newer\n" });

  await phone.link(/^4 files/).tap();
  await phone.button("Undo turn").tap();
  const box = (name: RegExp) => page.getByRole("checkbox", { name });
  await expect(box(/^added.txt Will be deleted/)).toBeChecked();
  await expect(box(/^mine.txt.*didn't report/)).not.toBeChecked();
  await expect(box(/^later.txt It has changed since/)).toBeDisabled();
  await phone.button("Undo 2 files").tap();

  const entries = phone.transcript.getByRole("region", { name: "Undo" });
  await expect(entries).toContainText(/2 files put back by Chrome.*a.txt.*added.txt/);
  expect(["a.txt", "mine.txt", "later.txt"].map(project.path).map(read)).toEqual([
    "old\n",
    "mine\n",
    "newer\n",
  ]);
  expect(existsSync(project.path("added.txt"))).toBe(false);

  await page.reload();
  await phone.button("Reverse this undo").tap();
  await phone.button("Undo 2 files").tap();
  const redo = phone.transcript.getByRole("region", { name: "Redo" });
  await expect(redo).toContainText(/2 files brought back by Chrome.*Undo again/);
  expect(["a.txt", "added.txt"].map(project.path).map(read)).toEqual(["new\n", "new\n"]);
  await redo.getByRole("link", { name: "See changes" }).tap();
  await expect(page.getByRole("option", { name: /^(Un|Re)do:/ })).toHaveText([/^Redo/, /^Undo/]);
});

test("one file is undone by itself, and an unreported one only once it is ticked", async ({
  page,
  phone,
  project,
}) => {
  project.init({ "a.txt": "old\n", "b.txt": "old\n" });
  const session = await phone.openSession();
  await project.turn(session, "Edit", { "a.txt": "new\n" }, () => project.write({ "b.txt": "new\n" }));
  await phone.link(/^2 files/).tap();
  await page
    .getByRole("listitem")
    .filter({ hasText: "b.txt" })
    .getByRole("button", { name: "Undo this file" })
    .tap();
  await expect(phone.button("No file selected")).toBeDisabled();
  await page.getByRole("checkbox").check();
  await phone.button("Undo 1 file").tap();
  await expect(phone.transcript).toContainText("1 file put back");
  expect(["a.txt", "b.txt"].map(project.path).map(read)).toEqual(["new\n", "old\n"]);
});

test("a file that changes after the preview is refused, and the preview catches up", async ({
  page,
  phone,
  project,
}) => {
  project.init({ "a.txt": "old\n" });
  const session = await phone.openSession();
  await project.turn(session, "Edit", { "a.txt": "new\n" });
  await phone.link(/^1 file/).tap();
  await phone.button("Undo turn").tap();
  await expect(page.getByRole("checkbox")).toBeChecked();

  project.write({ "a.txt": "typed just now\n" });
  await phone.button("Undo 1 file").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("a.txt");
  await expect(page.getByRole("checkbox")).toBeDisabled();
  expect(read(project.path("a.txt"))).toBe("typed just now\n");
});

test("a file that may be the only copy of an ignored one starts unticked, and says why", async ({
  page,
  phone,
  project,
}) => {
  project.init({ ".gitignore": "local.db\n", "local.db": "rows\n" });
  const session = await phone.openSession();
  await project.turn(session, "Move", { "kept.db": "rows\n" }, () => rmSync(project.path("local.db")));
  await phone.link(/^\d files?/).tap();
  await phone.button("Undo turn").tap();
  await expect(page.getByRole("checkbox", { name: /^kept.db.*only copy/ })).not.toBeChecked();
});

test("only the agent's lines are undone, unless the other changes are ticked too", async ({
  page,
  phone,
  project,
}) => {
  project.init({ "a.txt": "1\n2\n3\n", "b.txt": "1\n" });
  const session = await phone.openSession();
  const typed = { "a.txt": "one\n2\nmine\n", "b.txt": "one, and mine\n" };
  const turn = await project.turn(session, "Edit", { "a.txt": "one\n2\n3\n", "b.txt": "one\n" }, () =>
    project.write(typed),
  );
  await phone.link(/^2 files/).tap();
  await phone.button("Undo turn").tap();
  await expect(page.getByRole("checkbox", { name: /^a.txt.*The other changes stay/ })).toBeChecked();
  await expect(page.getByRole("checkbox", { name: /^b.txt.*can't be told from/ })).not.toBeChecked();
  await phone.button("Undo 1 file").tap();
  await expect(phone.transcript).toContainText("1 file put back");
  expect(["a.txt", "b.txt"].map(project.path).map(read)).toEqual(["1\n2\nmine\n", typed["b.txt"]]);

  await page.locator(`a[href*="${turn}"]`).tap();
  await phone.button("Undo turn").tap();
  await page.getByRole("checkbox", { name: /^Also undo its other changes/ }).check();
  await phone.button("Undo 1 file").tap();
  await expect.poll(() => read(project.path("a.txt"))).toBe("1\n2\n3\n");
});

test("a conflict leads to the turn that must be undone first", async ({ phone, project }) => {
  project.init({ "a.txt": "old\n" });
  const session = await phone.openSession();
  await project.turn(session, "Earlier", { "a.txt": "first\n" });
  await project.turn(session, "Later", { "a.txt": "second\n" });
  await phone
    .link(/^1 file/)
    .first()
    .tap();
  await phone.button("Undo turn").tap();
  await phone.link(/^Undo this turn first: Later/).tap();
  await expect(phone.sheet).toHaveCount(0);
  await phone.button("Undo turn").tap();
  await phone.button("Undo 1 file").tap();
  await expect.poll(() => read(project.path("a.txt"))).toBe("first\n");
});
