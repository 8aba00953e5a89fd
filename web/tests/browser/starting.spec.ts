import { readFileSync } from "node:fs";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { Project } from "../support/project";

test.use({ config: scriptAgent("chooser", "--models", "small", "large") });

test("a task starts with its model and mode, on a branch that is named after it", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.txt": "a" });
  project.git("branch", "next");
  await phone.open("/new");
  await page.getByLabel("Task (optional)").fill("Fix the login form");
  await page.reload();
  await page.getByRole("radio", { name: "chooser" }).check();
  await phone.button("Choose model and mode").tap();
  await page.getByLabel("Model", { exact: true }).selectOption("large");
  await page.getByLabel("Mode", { exact: true }).selectOption("careful");
  await phone.button("shop").tap();
  await page.getByRole("switch", { name: /Own worktree and branch/ }).check();
  await phone.button("New branch from main").tap();
  await page.getByLabel("Base", { exact: true }).selectOption("next");
  await phone.button("Done").tap();
  await phone.button("Start session").tap();

  await expect(page.getByRole("banner")).toContainText("longleash/fix-the-login-form");
  const [{ id }] = (await daemon.get("/sessions")).sessions;
  await daemon.logs(id, (event) => event.type === "turn_started" && event.text === "Fix the login form");
  expect(await daemon.get(`/sessions/${id}`)).toMatchObject({
    worktree: { base: "next" },
    options: [{ value: "careful" }, { value: "large" }],
  });

  await phone.open("/new");
  await expect(page.getByLabel("Model", { exact: true })).toHaveValue("Default");
  await expect(page.getByLabel("Task (optional)")).toBeEmpty();
});

test("a refused branch or base is explained, and nothing that was typed is lost", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.txt": "a" });
  project.git("tag", "v1");
  await phone.open("/new");
  await page.getByLabel("Task (optional)").fill("Tidy up");
  await phone.button("shop").tap();
  await page.getByRole("switch", { name: /Own worktree and branch/ }).check();
  for (const [branch, base, complaint] of [
    ["main", "v1", "That branch name is taken"],
    ["two words", "v1", "Git doesn't allow"],
    ["fix/tidy", "v2", "no such branch, tag or commit"],
    ["fix/tidy", "v1", ""],
  ] as const) {
    await phone.button(/ from /).tap();
    await page.getByLabel("Branch name").fill(branch);
    await page.getByLabel("Base", { exact: true }).selectOption({ label: "A tag or commit…" });
    await page.getByRole("textbox", { name: "Tag or commit" }).fill(base);
    await phone.button("Done").tap();
    await phone.button("Start session").tap();
    if (complaint) await expect(page.getByRole("alert")).toContainText(complaint);
  }
  await expect(page.getByRole("banner")).toContainText("fix/tidy");
  await expect(phone.transcript).toContainText("Tidy up");
  expect((await daemon.get("/sessions")).sessions).toHaveLength(1);
});

test("a session moves to a worktree with its own changes, and with those that are picked", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.txt": "a" });
  project.write({ "mine.txt": "mine", "notes.txt": "notes" });
  const id = await phone.openSession();
  await project.turn(id, "Mend the form", { "a.txt": "mended" });
  await phone.button("Session settings").tap();
  await phone.button("Move to a worktree").tap();
  await expect(page.getByLabel("a.txt")).toHaveValue("move");
  await expect(page.getByLabel("mine.txt")).toHaveValue("leave");
  await page.getByLabel("notes.txt").selectOption("copy");
  await page.getByLabel("Branch name").fill("fix/form");
  await phone.button("Move session").tap();

  await expect(phone.sheet).toHaveCount(0);
  await expect(page.getByRole("banner")).toContainText("fix/form");
  await expect(phone.transcript).toContainText("a worktree of");
  const copy = new Project(daemon, (await daemon.get(`/sessions/${id}`)).cwd);
  expect(copy.git("status", "--short")).toBe(" M a.txt\n?? notes.txt\n");
  expect(readFileSync(copy.path("a.txt"), "utf8")).toBe("mended");
  expect(project.git("status", "--short")).toBe("?? mine.txt\n?? notes.txt\n");
});

test("branches that can't be read don't pass for a folder outside git", async ({ page, phone, project }) => {
  project.init({ "a.txt": "old\n" });
  await phone.open("/new");
  await phone.button("shop").tap();
  await page.getByRole("switch", { name: /Long leash/ }).check();
  await page.route("**/v1/branches?*", (route) => route.abort(), { times: 1 });
  await page.getByLabel("Folder path").fill(`${project.folder}/.`);
  await expect(page.getByRole("alert")).toContainText("The branches couldn't be read");
  await expect(phone.button("Start session")).toBeDisabled();
  await phone.button("Try again").tap();
  await expect(page.getByRole("switch", { name: /Long leash/ })).toBeChecked();
});

test("a retry after a lost answer starts no second session", async ({ page, phone, daemon, project }) => {
  project.init({ "a.txt": "a" });
  await phone.open("/new");
  await page.getByLabel("Task (optional)").fill("Only once");
  await phone.button("shop").tap();
  await page.route("**/v1/sessions", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await phone.button("Start session").tap();
  await expect(page.getByRole("alert")).toBeVisible();

  const worktree = page.getByRole("switch", { name: /Own worktree and branch/ });
  await worktree.check();
  await worktree.uncheck();
  await phone.button("Start session").tap();
  await expect(phone.transcript).toContainText("Only once");
  expect((await daemon.get("/sessions")).sessions).toHaveLength(1);
});
