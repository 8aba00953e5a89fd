import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures";
import { ask, say, script, shell } from "../support/script";

test("each row names its agent and project, and a filter hides nothing that needs the user", async ({
  page,
  phone,
  daemon,
  second,
  project,
}) => {
  project.init({ "a.txt": "old\n" });
  const apart = await daemon.post("/sessions", { agent: "script", cwd: project.folder, worktree: true });
  await daemon.prompt(apart.id, script("Apart", say("Working apart"), ask(shell("make"))));
  const blog = join(daemon.root, "blog");
  mkdirSync(blog);
  await daemon.session(script("Post", say("Posted")), "script", blog);
  await second.session("Elsewhere");
  await phone.open();
  await expect(phone.link(/^Apart/)).toContainText(/script · shop.*make/);
  await expect(phone.link(/^Post/)).toContainText(/script · blog.*Posted/);
  await phone.addComputer(second);

  const filter = page.getByRole("combobox", { name: "Project" });
  const rows = page.getByRole("region", { name: /Running|Recent/ }).getByRole("link");
  await expect(filter.getByRole("option")).toHaveText([
    "All projects",
    /^blog · /,
    /^shop · /,
    /^shop · .*2/,
  ]);
  await filter.selectOption({ index: 2 });
  await expect(rows).toHaveText([/^Apart/]);
  await filter.selectOption({ index: 3 });
  await page.reload();
  await expect(rows).toHaveText([/^Elsewhere/]);
  await expect(phone.link(/^Run a command/)).toContainText("script · shop");

  await page.setViewportSize({ width: 1200, height: 800 });
  const sidebar = page.getByRole("navigation");
  await expect(sidebar).toContainText(/1 waiting.*Elsewhere/);
  await filter.selectOption("All projects");
  await expect(rows).toHaveCount(3);

  for (const folder of [project.folder, apart.cwd]) {
    const listed = JSON.parse(await daemon.cli("sessions", "--json", "--project", folder));
    expect(listed.sessions).toMatchObject([{ id: apart.id }]);
  }
});
