import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, hang, script, shell } from "../support/script";

test("the first run leads through the demo", async ({ phone }) => {
  await phone.open();
  await phone.button(/Try the demo.*no model/).tap();

  await expect(phone.approval.locator("ins").first()).toBeVisible();
  await phone.button("Allow").tap();
  await expect(phone.approval).toContainText("Run a command");
  await phone.button("Allow").tap();

  await expect(phone.status).toHaveText("Idle");
  await expect(phone.transcript.getByText(/^Allowed by/)).toHaveCount(2);
  await expect(phone.button(/ Done$/)).toHaveCount(2);
  await expect(phone.transcript.getByRole("region", { name: "Plan" })).toBeVisible();
});

test("home leads with what waits in every session, and opens the one that is tapped", async ({
  page,
  phone,
  daemon,
}) => {
  await daemon.session(script("Long job", hang));
  await phone.open();
  await expect(phone.heading("Nothing needs you")).toBeVisible();
  await expect(page.getByRole("region", { name: "Running" })).toContainText("Long job");

  await daemon.session(script("Release", ask(shell("git push"))));
  await daemon.session(script("Tidy up", ask(shell("rm -r build"))));
  await expect(phone.heading("2 waiting")).toBeVisible();
  await expect(page).toHaveTitle("(2) Longleash");

  await page.getByRole("link", { name: /^Run a command.*rm -r build/ }).tap();
  await phone.button("Deny").tap();
  await expect(phone.messages).toHaveText("[reject_once]");
  await page.getByRole("link", { name: "Back, 1 waiting" }).tap();
  await expect(phone.heading("1 waiting")).toBeVisible();
  await expect(page.getByRole("region", { name: "Recent" })).toContainText(/Tidy up.*Idle/);
});

test("older sessions come a page at a time", async ({ page, phone, daemon }) => {
  daemon.configure('[agents.absent]\ncommand = "no-such-program"\n');
  const blog = join(daemon.root, "blog");
  mkdirSync(blog);
  for (let count = 0; count < 33; count++)
    await daemon.reaches(await daemon.session(undefined, "absent", count ? daemon.work : blog), "failed");
  await phone.open();
  const rows = page.getByRole("region", { name: "Recent" }).getByRole("link");
  await expect(rows).toHaveCount(30);

  // The only session of this project is older than the first page.
  const filter = page.getByRole("combobox", { name: "Project" });
  await filter.selectOption({ label: "blog" });
  await expect(rows).toHaveText([/absent · blog/]);
  await filter.selectOption({ label: "All projects" });

  await phone.button("Show older sessions").tap();
  await expect(rows).toHaveCount(33);
  await expect(phone.button("Show older sessions")).toHaveCount(0);
});

test("a broken config is reported, and its last good agents stay", async ({ page, phone, daemon }) => {
  daemon.configure('[agents.script]\ncomand = "x"\n');
  await phone.open();
  await expect(page.getByRole("alert")).toContainText(/last good settings.*comand/s);
  await page.getByRole("link", { name: "New session" }).tap();
  await expect(page.getByRole("radio", { name: "script", exact: true })).toBeChecked();
});

test("a new session takes a browsed folder, which is then offered first", async ({ page, phone, daemon }) => {
  const folder = join(daemon.work, "api");
  mkdirSync(folder);
  await phone.open("/new");
  await phone.button("shop").tap();
  await phone.button("api").tap();
  await expect(page.getByLabel("Folder path")).toHaveValue(folder);
  await phone.button("Start session").tap();
  await expect(phone.transcript).toContainText(folder);
  await phone.send("Hello");
  await expect(phone.messages).toHaveText("ok");

  await page.getByRole("link", { name: "Back" }).tap();
  await page.getByRole("link", { name: "New session" }).tap();
  await expect(page.getByRole("radio", { name: folder })).toBeChecked();
});

test("a typed folder is used, or refused with the cause", async ({ page, phone, daemon }) => {
  await phone.open("/new");
  await page.getByLabel("Folder path").fill(join(daemon.root, "nowhere"));
  await phone.button("Start session").tap();
  await expect(page.getByRole("alert")).toContainText("nowhere");

  await page.getByLabel("Folder path").fill(daemon.work);
  await phone.button("Start session").tap();
  await expect(phone.transcript).toContainText(daemon.work);
});

test("a newly added agent is offered, and the demo needs no folder", async ({ page, phone, daemon }) => {
  await phone.open();
  daemon.configure(scriptAgent("fresh"));
  await page.getByRole("link", { name: "New session" }).tap();
  await expect(page.getByRole("radio", { name: "fresh" })).toBeVisible();

  await page.getByRole("radio", { name: /no model/ }).check();
  await expect(page.getByRole("group", { name: "Folder" })).toHaveCount(0);
  await phone.button("Start session").tap();
  await expect(phone.status).toHaveText("Idle");
  expect((await daemon.get("/sessions")).sessions).toMatchObject([{ agent: "demo" }]);
});

test("a link to an unknown session says so", async ({ phone }) => {
  await phone.open("/sessions/no-such-session");
  await expect(phone.heading("This computer has no such session")).toBeVisible();
});
