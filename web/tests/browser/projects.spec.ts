import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Daemon } from "../support/daemon";
import { expect, test } from "../support/fixtures";

const NPM = {
  "package.json": '{"scripts": {"test": "node test.js"}}',
  "package-lock.json": "{}",
  ".gitignore": ".env\n",
  ".env": "KEY=1\n",
};

const configOf = (daemon: Daemon) => join(daemon.home, "config.toml");
const saved = async (daemon: Daemon) => (await daemon.get("/projects")).projects;

test("a project is added from its suggestions, changed and removed", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init(NPM);
  await phone.open("/settings");
  await phone.link("Projects").tap();
  await expect(page.getByText("No project has settings yet")).toBeVisible();
  await phone.button("Add a project").tap();
  await phone.button("shop").tap();
  await expect(phone.sheet.getByRole("textbox")).toHaveValue(daemon.work);
  await phone.button("Next").tap();
  await expect(page.getByLabel("Files to copy")).toHaveValue("/.env");
  await page.getByLabel("Setup").fill("");
  await phone.button("Save").tap();
  await expect(phone.sheet).toHaveCount(0);
  expect(await saved(daemon)).toMatchObject([{ setup: null, check: "npm test", copy: ["/.env"] }]);
  await expect(phone.announcement).toContainText("New or changed project settings: ~/shop");

  await phone.button(/^shop/).tap();
  await phone.button("Fill in the suggestions").tap();
  await expect(page.getByLabel("Setup")).toHaveValue("npm ci");
  await page.getByLabel("Files to copy").fill("../.env");
  await phone.button("Save").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("../.env can match no file");
  await page.getByLabel("Files to copy").fill(" .env \n\n*.key\n");
  await page.getByRole("switch").tap();
  // An edit of another key, made while the sheet is open, is kept.
  writeFileSync(configOf(daemon), readFileSync(configOf(daemon), "utf8").replace("npm test", "make"));
  await phone.button("Save").tap();
  await expect(phone.sheet).toHaveCount(0);
  expect(await saved(daemon)).toMatchObject([
    { setup: "npm ci", check: "make", checkAfterTurns: false, copy: [".env", "*.key"] },
  ]);

  await phone.button(/^shop/).tap();
  await phone.button("Remove these settings").tap();
  await expect(phone.heading("Remove these settings?")).toBeVisible();
  await phone.button("Remove these settings").tap();
  await expect(page.getByText("No project has settings yet")).toBeVisible();
});

test("a project whose folder is gone can be removed", async ({ phone, daemon }) => {
  appendFileSync(configOf(daemon), '[projects."~/moved"]\n');
  await phone.open("/projects");
  await phone.button(/This folder is gone/).tap();
  await phone.button("Remove these settings").tap();
  await expect.poll(() => saved(daemon)).toEqual([]);
});

test.describe("a project's first worktree", () => {
  test.beforeEach(async ({ page, phone, daemon, project }) => {
    project.init(NPM);
    writeFileSync(join(daemon.env.PATH, "npm"), '#!/bin/sh\necho "npm $1" > ~/ran\n', { mode: 0o755 });
    await daemon.session();
    await phone.open("/new");
    await page.getByRole("switch", { name: /^Own worktree/ }).tap();
    await phone.button("Start session").tap();
    await expect(phone.sheet).toContainText("runs the agent's code without asking you");
  });

  test("is set up only after a yes", async ({ page, phone, daemon }) => {
    await phone.button("Close").tap();
    expect(await saved(daemon)).toEqual([]);
    expect((await daemon.get("/sessions")).sessions).toHaveLength(1);

    const tapped = await phone.tapAsSoonAs("dialog .button.primary");
    await phone.button("Start session").tap();
    await tapped();
    await page.getByLabel("Setup").fill("npm install");
    await phone.button("Save and go on").tap();
    await expect(phone.button(/Setup npm install Done/)).toBeVisible();
    expect(readFileSync(join(daemon.root, "ran"), "utf8")).toBe("npm install\n");
    const [{ cwd }] = (await daemon.get("/sessions")).sessions;
    expect(readFileSync(join(cwd, ".env"), "utf8")).toBe("KEY=1\n");
  });

  test("remembers a no", async ({ page, phone, daemon }) => {
    await phone.button("Go on without").tap();
    await expect(phone.field).toBeVisible();
    expect(await saved(daemon)).toMatchObject([{ setup: null, check: null, copy: [] }]);

    await page.goto(`${daemon.url}/#/new`);
    await page.getByRole("switch", { name: /^Own worktree/ }).check();
    await phone.button("Start session").tap();
    await expect.poll(async () => (await daemon.get("/sessions")).sessions).toHaveLength(3);
  });
});
