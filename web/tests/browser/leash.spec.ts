import { expect, test } from "../support/fixtures";

// This daemon has no bubblewrap. The tests that build a fence are in `tests/fence`.

// Seatbelt is part of macOS, so it can't be missing there. A skipped test would fail CI.
if (process.platform === "linux")
  test("with no fence to be had, nothing starts, and the cause and the fix are shown", async ({
    page,
    phone,
    daemon,
    project,
  }) => {
    project.init({ "a.txt": "" });
    await phone.open("/new");
    await page.getByLabel("Task").fill("Mend it");
    await phone.button("shop").tap();
    await page.getByRole("switch", { name: /^Long leash/ }).tap();
    await phone.button("Start session").tap();
    await expect(phone.sheet).toContainText("bubblewrap is not installed");
    await expect(phone.button("Copy sudo apt install bubblewrap")).toBeVisible();
    expect((await daemon.get("/sessions")).sessions).toEqual([]);

    await phone.button("Close").tap();
    await page.getByRole("switch", { name: /^Long leash/ }).tap();
    await phone.button("Start session").tap();
    await expect(phone.transcript).toContainText("Mend it");
    expect((await daemon.get("/sessions")).sessions).toMatchObject([{ leash: "short" }]);
  });

test("a session with no worktree is led to one, before its leash can be lengthened", async ({
  phone,
  project,
}) => {
  project.init({ "a.txt": "" });
  await phone.openSession();
  await phone.button("Session settings").tap();
  await phone.button("Short leash").tap();
  await expect(phone.sheet).toContainText("That needs a worktree");
  await phone.button("Move to a worktree").tap();
  await expect(phone.button("Move session")).toBeVisible();
});

test("a project opens folders and ports to a long leash, and closes them again", async ({
  page,
  phone,
  daemon,
}) => {
  const saved = async () => (await daemon.get("/projects")).projects;
  await daemon.request("PATCH", "/project", { path: daemon.work });
  await phone.open("/projects");
  await phone.button(/^shop/).tap();
  await phone.button("Open more to a long leash").tap();
  for (const [read, ports, refusal] of [
    ["data", "", "data is not a full path"],
    ["~/data", "5432 70000", "70000 is not a port"],
    ["~", "", "your whole home folder"],
  ] as const) {
    await page.getByLabel("Folders to read").fill(read);
    await page.getByLabel("Local ports").fill(ports);
    await phone.button("Save").tap();
    await expect(phone.sheet.getByRole("alert")).toContainText(refusal);
  }
  await page.getByLabel("Folders to read").fill(" ~/my data \n\n/opt/sdk");
  await page.getByLabel("Folders to write").fill("~/reports");
  await page.getByLabel("Local ports").fill("5432, 6379");
  await phone.button("Save").tap();
  await expect(phone.button(/^shop.*Local ports 5432, 6379/)).toBeVisible();
  await expect(phone.announcement).toContainText("widen fences");
  expect(await saved()).toMatchObject([
    { read: ["~/my data", "/opt/sdk"], write: ["~/reports"], ports: [5432, 6379] },
  ]);

  await phone.button(/^shop/).tap();
  await page.getByLabel("Local ports").fill("");
  await phone.button("Save").tap();
  await expect.poll(saved).toMatchObject([{ write: ["~/reports"], ports: [] }]);
});

test("the rule for the package registries is put into words", async ({ page, phone, daemon }) => {
  await daemon.post("/policy/rules", { action: "allow", kind: "fetch", host: "@registries" });
  await phone.open("/rules");
  await expect(page.getByRole("main")).toContainText("Allow web requests to the usual package registries");
});
