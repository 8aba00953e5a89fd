import { join } from "node:path";
import type { Page } from "@playwright/test";
import { REPOSITORY } from "../../tests/support/daemon";
import { test } from "../../tests/support/fixtures";
import { initNpmProject, totalJs } from "../../tests/support/npmProject";
import { Project } from "../../tests/support/project";
import { say } from "../../tests/support/script";
import { read } from "../../tests/support/shipping";
import { Actor } from "../actor";
import { Camera } from "./camera";
import { compose } from "./compose";
import { change } from "./scene";

const SUMMING = "  let sum = 0;\n  for (const cents of lines)\n    sum += cents;\n";
const HALF_FIXED = totalJs(`${SUMMING}  return sum;`);
const FIXED = totalJs(`${SUMMING}  return round(sum * rate);`);

const shows = (text: string) => (page: Page) => page.getByText(text).last().waitFor();

test("the guide's pictures", async ({ browser, daemon, project }) => {
  const actor = new Actor(daemon, { claude: "Claude Code", codex: "Codex" });
  initNpmProject(daemon, project);
  const phone = await Camera.pair(browser, daemon, {});
  const { page } = phone;
  const button = (name: string) => page.getByRole("button", { name, exact: true }).last();
  const save = (name: string, pictures: Buffer[]) =>
    compose(browser, join(REPOSITORY, `docs/screenshots/guide-${name}.webp`), pictures, {
      width: 480,
      radius: 36,
    });

  // The task is sent apart from the form, since the script for it must name the worktree's files.
  await page.goto(`${daemon.url}/#/new`);
  await page.getByRole("textbox").first().fill("Fix the cart total");
  await page.getByRole("radio", { name: "Claude Code" }).check();
  await button("shop").tap();
  await page.getByRole("switch", { name: /^Own worktree/ }).tap();
  await page.getByRole("textbox").first().scrollIntoViewIfNeeded();
  const form = await phone.snap(shows("Starts in"));
  await button("Start session").tap();
  const offer = await phone.snap(() => button("Save and go on").tap({ trial: true }));
  await save("start", [form, offer]);

  await daemon.request("PATCH", "/project", {
    path: daemon.work,
    setup: "npm ci",
    check: "npm test",
    copy: [".env"],
  });
  const task = "Fix the cart total";
  const { id, cwd } = await daemon.post("/sessions", {
    agent: "claude",
    cwd: daemon.work,
    worktree: true,
    task,
  });
  const worktree = new Project(daemon, cwd);
  await page.goto(`${daemon.url}/#/sessions/${id}`);
  await page.reload();
  await page.getByRole("complementary").getByRole("button").last().tap();
  await actor.play(id, task, [
    say("`total()` rounds the tax on each line, so small items drift."),
    ...change(worktree, "total.js", read(project, "total.js"), HALF_FIXED),
    say("It now sums whole cents."),
  ]);
  const failed = await phone.snap(shows("Send to agent"));
  await button("Check failed").tap();
  const output = await phone.snap(shows("expected 118"));
  actor.rehearse([
    ...change(worktree, "total.js", HALF_FIXED, FIXED),
    say("I had dropped the tax. It is now added once."),
  ]);
  await button("Send to agent").tap();
  await page.reload();
  await button("Check passed").waitFor();
  const changes = await phone.shoot(`/sessions/${id}/changes`, "light", shows("round"));
  await save("check", [failed, output, changes]);

  const passed = await phone.shoot(`/sessions/${id}`, "light", shows("Check passed"));
  await button("Ship").tap();
  const sheet = await phone.snap(() => button("Merge").tap({ trial: true }));
  await button("Merge").tap();
  await save("ship", [passed, sheet, await phone.snap(() => button("Clean up").tap({ trial: true }))]);
});
