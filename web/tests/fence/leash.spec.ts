import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Session } from "../../src/api/types";
import type { Daemon } from "../support/daemon";
import { expect } from "../support/fixtures";
import { setProject, worktreeSession } from "../support/jobs";
import { Project } from "../support/project";
import { ask, script, shell, update } from "../support/script";
import { fencedSession, runIn, test } from "./fixtures";

const FETCH = "curl -sSf https://files.example.invalid/";

const sessionsOf = async (daemon: Daemon): Promise<Session[]> => (await daemon.get("/sessions")).sessions;

test("one switch starts a fenced session that asks nothing, and its project remembers it", async ({
  page,
  phone,
  daemon,
}) => {
  const leash = page.getByRole("switch", { name: /^Long leash/ });
  const call = { toolCallId: "build", ...shell("make > $(date).log") };
  await phone.open("/new");
  await page.getByLabel("Task").fill(script("Build it", update("tool_call", call), ask(call)));
  await phone.button("shop").tap();
  await expect(leash).not.toBeChecked();
  await leash.tap();
  await expect(phone.button("New branch from main")).toBeVisible();
  await phone.button("Start session").tap();

  await expect(phone.transcript).toContainText("[allow_once]");
  await expect(phone.transcript.locator(".verdict")).toHaveCount(0);
  await expect(phone.button(/^Long leash · /)).toBeVisible();
  expect(await sessionsOf(daemon)).toMatchObject([{ leash: "long", worktree: { project: daemon.work } }]);
  await phone.link("Back").tap();
  await expect(phone.link(/^Build it/)).toContainText("Long leash");
  await page.goto(`${daemon.url}/#/audit`);
  await expect(page.getByText("Allowed, because it runs inside the fence")).toBeVisible();

  await page.goto(`${daemon.url}/#/new`);
  await expect(leash).toBeChecked();
  await leash.tap();
  await phone.button("Start session").tap();
  await expect(phone.field).toBeVisible();
  expect((await sessionsOf(daemon)).map(({ leash }) => leash).sort()).toEqual(["long", "short"]);
  await page.goto(`${daemon.url}/#/new`);
  await expect(leash).not.toBeChecked();
});

test("every agent of a comparison gets the long leash", async ({ page, phone, daemon }) => {
  await phone.open("/new");
  await page.getByRole("link", { name: /Compare/ }).tap();
  await page.getByLabel("Prompt").fill("Mend it");
  await phone.button("shop").tap();
  await page.getByRole("switch", { name: /^Long leash/ }).tap();
  await phone.button("Start 2 agents").tap();
  await expect(phone.button("Keep this one")).toHaveCount(2);
  expect(await sessionsOf(daemon)).toMatchObject([{ leash: "long" }, { leash: "long" }]);
});

test("a blocked file is shown, and opened only after a confirmation", async ({ phone, daemon }) => {
  new Project(daemon, daemon.root).write({ "data/prices.csv": "1,2\n", ".ssh/id_ed25519": "made-up" });
  const [prices, key] = ["data/prices.csv", ".ssh/id_ed25519"].map((name) => join(daemon.root, name));
  const session = await fencedSession(daemon);
  await phone.open(`/sessions/${session}`);
  expect(await runIn(daemon, session, `cat ${prices}`)).toBe("failed");
  await expect(phone.transcript).toContainText(`The fence blocked reading ${prices}`);
  await phone.button("Review").tap();

  // The open sheet follows what is blocked later.
  await expect(phone.button(/^Allow…/)).toHaveCount(1);
  await runIn(daemon, session, `cat ${key}`);
  await expect(phone.sheet.getByRole("listitem").filter({ hasText: key })).toContainText("Not offered");

  const strayTap = await phone.tapAsSoonAs(".sheet .button.primary");
  await phone.button(/^Allow…/).tap();
  await strayTap();
  await expect(phone.sheet).toContainText("~/data/prices.csv");
  expect((await daemon.get("/projects")).projects).toEqual([]);
  await phone.button("Allow").tap();
  await expect(phone.sheet).toContainText("Now allowed");
  await expect(phone.sheet).toContainText("The project also opens:~/data/prices.csv");
  expect(await runIn(daemon, session, `cat ${prices}`)).toBe("passed");

  await phone.button("Change what the project opens").tap();
  await phone.sheet.getByLabel("Folders to read").fill("");
  await phone.button("Save").tap();
  await expect(phone.button(/^Allow…/)).toBeVisible();
  expect(await runIn(daemon, session, `cat ${prices}`)).toBe("failed");
});

test("a blocked local port can be opened", async ({ phone, daemon }) => {
  const database = createServer((_, response) => response.end("rows")).listen(0, "127.0.0.1");
  await once(database, "listening");
  try {
    const { port } = database.address() as AddressInfo;
    const query = `curl -sSf http://127.0.0.1:${port}/`;
    const session = await fencedSession(daemon);
    await phone.open(`/sessions/${session}`);
    expect(await runIn(daemon, session, query)).toBe("failed");
    await phone.button(/^Long leash · /).tap();
    await phone.button(`Allow… Local port ${port}`).tap();
    await phone.button("Allow").tap();
    await expect(phone.sheet).toContainText("Now allowed");
    expect(await runIn(daemon, session, query)).toBe("passed");
  } finally {
    database.close();
  }
});

test("a leash is lengthened, and shortening it is announced", async ({ page, phone, daemon }) => {
  const session = await worktreeSession(daemon);
  const outside = join(daemon.root, "outside");
  await phone.open(`/sessions/${session}`);
  await phone.button("Session settings").tap();
  await phone.button("Short leash").tap();
  await phone.button("Lengthen the leash").tap();
  await phone.button("Lengthen").tap();
  await expect(phone.transcript).toContainText("Leash lengthened by");
  await runIn(daemon, session, `: > ${outside}`);
  expect(existsSync(outside)).toBe(false);
  await expect(phone.announcement).toHaveCount(0);

  await phone.button(/^Long leash · /).tap();
  await phone.button("Shorten the leash").tap();
  await phone.button("Shorten").tap();
  await expect(phone.transcript).toContainText("Leash shortened by");
  await expect(phone.button(/^Long leash · /)).toHaveCount(0);
  await runIn(daemon, session, `: > ${outside}`);
  expect(existsSync(outside)).toBe(true);

  await phone.link("Back").tap();
  await phone.announcement.getByRole("link", { name: /A session was let out of its fence/ }).tap();
  await expect(page).toHaveURL(new RegExp(session));
});

test("a session whose worktree was removed says so, and goes on fenced in a new one", async ({
  phone,
  daemon,
}) => {
  await phone.open(`/sessions/${await fencedSession(daemon)}`);
  await phone.button("Session settings").tap();
  await phone.button("Remove worktree").tap();
  await expect(phone.sheet).toContainText("can go on only in a new worktree");
  await phone.button("Remove worktree").tap();
  await phone.button("Long leash · Needs a worktree").tap();
  await phone.button("Move to a worktree").tap();
  await phone.button("Move session").tap();
  await expect(phone.button("Long leash · Inside a fence")).toBeVisible();
  await phone.send(script("Go on", ask(shell("make"))));
  await expect(phone.transcript).toContainText("[allow_once]");
});

test("a new host is asked about, for the agent and for a setup", async ({ phone, daemon }) => {
  const session = await fencedSession(daemon);
  await daemon.prompt(session, script("Download it", ["try", FETCH]));
  await phone.open();
  await phone.link(/^Connect to a host.*files\.example\.invalid/).tap();
  await expect(phone.approval).toContainText("Your answer holds until this turn ends");
  await phone.button("Deny").tap();
  await expect(phone.transcript).toContainText("403");

  await daemon.reaches(session, "idle");
  await setProject(daemon, { setup: FETCH });
  await daemon.post(`/sessions/${session}/jobs`, { kind: "setup" });
  await expect(phone.approval).toContainText("A setup, check or command");
  await expect(phone.button("Deny with a reason…")).toHaveCount(0);
  await phone.button("Deny").tap();
  await expect(phone.button("Retry")).toBeVisible();
});
