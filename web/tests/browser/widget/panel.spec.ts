import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import decodeQR from "qr/decode.js";
import type { Session } from "../../../src/api/types";
import { BINARY, type Daemon, PYTHON, scriptAgent, until } from "../../support/daemon";
import { Phone } from "../../support/phone";
import { ask, edit, fail, hang, say, script, shell } from "../../support/script";
import { expect, Widget } from "../../support/widget";
import { test } from "./panelSite";

// The app's worker has the panel in its scope.
test.use({ serviceWorkers: "allow", config: scriptAgent("other") });

const sessions = async (daemon: Daemon): Promise<Session[]> => (await daemon.get("/sessions")).sessions;

/** The session that opening the panel starts. */
const warmed = (daemon: Daemon) =>
  until("a warm agent", async () => (await sessions(daemon)).find(({ status }) => status === "idle")?.id);

/** Reads a QR code off the screen. */
async function scan(code: Locator) {
  const png = (await code.screenshot({ animations: "disabled" })).toString("base64");
  const { data, ...size } = await code.page().evaluate(async (png) => {
    const picture = await createImageBitmap(await (await fetch(`data:image/png;base64,${png}`)).blob());
    const { width, height } = picture;
    const pen = new OffscreenCanvas(width, height).getContext("2d");
    pen.drawImage(picture, 0, 0);
    return { width, height, data: new Uint8Array(pen.getImageData(0, 0, width, height).data) };
  }, png);
  return decodeQR({ ...size, data });
}

const atLocalhost = (daemon: Daemon) => daemon.url.replace("127.0.0.1", "localhost");

test("a code entered in the app lets the panel in, until that is revoked", async ({
  page,
  context,
  widget,
  site,
  daemon,
}) => {
  // This browser gives a frame of another site no storage.
  const forgetful = widget.panel.getByText("Each reload will need a new code");
  await page.goto(site.replace("localhost", "127.0.0.1"));
  await widget.launcher.click();
  await expect(forgetful).toBeVisible();

  await page.goto(site);
  await widget.launcher.click();
  const code = await widget.code.innerText();
  await page.reload();
  await expect(widget.code).toHaveText(code);
  await expect(forgetful).toHaveCount(0);

  // At another address than the panel's, the app shares no storage with it.
  const app = new Phone(await context.newPage(), daemon);
  await app.open("/devices");
  await app.button("Enter a widget's code").click();
  await app.page.getByLabel("Widget code").fill("AAAA-AAAA");
  await app.button("Allow widget").click();
  await expect(app.sheet.getByRole("alert")).toContainText("No widget shows that code");
  await app.page.getByLabel("Widget code").fill(code.toLowerCase());
  await app.button("Allow widget").click();
  await expect(app.sheet.getByRole("definition")).toHaveText([new URL(site).origin, "script", daemon.work]);
  await expect(widget.field).toBeVisible();

  await app.button("Close").click();
  const row = app.page.getByRole("listitem").filter({ hasText: "Widget · script" });
  await expect(row).toContainText(daemon.work);
  await row.getByRole("button", { name: "Revoke" }).click();
  await app.sheet.getByRole("button", { name: "Revoke" }).click();
  await expect(widget.code).toHaveText(/\w/);

  // A daemon that restarts forgets its codes, as it does one that expires.
  const forgotten = await widget.code.innerText();
  await daemon.restart();
  await expect(widget.code).not.toHaveText(forgotten);
  await widget.consent();
  await widget.send("Hello");
  await expect(widget.panel.getByRole("log")).toContainText("ok");
});

test("a revoked panel needs a code, though the browser is signed in to the app", async ({
  page,
  phone,
  widget,
  site,
  daemon,
}) => {
  await phone.open("", atLocalhost(daemon));
  await page.goto(site);
  await widget.launcher.click();
  await widget.field.fill("Half a thought");
  const [, panel] = (await daemon.get("/devices")).devices;
  await daemon.request("DELETE", `/devices/${panel.id}`);
  await expect(widget.code).toHaveText(/\w/);
  expect((await daemon.get("/devices")).devices).toHaveLength(1);
  const notice = widget.panel.getByText("This widget's access was revoked");
  await expect(notice).toBeVisible();
  await page.reload();
  await expect(notice).toBeVisible();

  await widget.consent();
  await expect(widget.field).toHaveValue("Half a thought");
  await widget.send("Hello");
  await expect(widget.panel.getByRole("log")).toContainText("ok");
});

// On a Mac, `longleash` would open the real browser. A skipped test would fail CI.
if (process.platform === "linux")
  test("Review and allow, in a browser that isn't paired, names a command that gives a code", async ({
    page,
    context,
    widget,
    site,
    daemon,
  }) => {
    await page.goto(site);
    await widget.open();
    await widget.send(script("Test it", ask(shell("npm test"))));
    const opening = context.waitForEvent("page");
    await widget.panel.getByRole("link", { name: "Review and allow" }).click();
    const app = new Phone(await opening, daemon);
    await expect(app.page.locator("pre")).toHaveText("longleash");

    // It prints a code only to a terminal.
    const inTerminal = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", BINARY];
    const printed = execFileSync(PYTHON, inTerminal, { env: daemon.env, encoding: "utf8" });
    await app.page.getByLabel("Pairing code").fill(printed.match(/[A-Z\d]{4}-[A-Z\d]{4}/)?.[0] ?? printed);
    await app.button("Pair").click();
    await app.button("Allow").click();
    await expect(widget.panel.getByRole("log")).toContainText("allow_once");
  });

test("beside a paired app no code is needed, an edit is allowed in the panel, and a command only outside it", async ({
  page,
  context,
  phone,
  widget,
  site,
  daemon,
  project,
}) => {
  await phone.open("", atLocalhost(daemon));
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.goto(site);
  await widget.launcher.click();
  const approval = widget.panel.getByRole("region", { name: "Approval" });
  const transcript = widget.panel.getByRole("log");

  const change = edit(project.path("src/Buy.svelte"), "red", "green");
  const commands = ["npm test", "npm run build", "rm -r src"].map(shell);
  await widget.send(script("Make it green", ...[change, ...commands].map(ask)));
  await expect(approval.locator(".diff")).toContainText("green");
  await expect(approval.getByRole("button")).toHaveText(["", "Deny with a reason…", "Deny", "Allow"]);
  await widget.button("Allow").click();

  await expect(approval).toContainText("npm test");
  await expect(widget.button("Allow")).toHaveCount(0);
  const opening = context.waitForEvent("page");
  await approval.getByRole("link", { name: "Review and allow" }).click();
  const app = new Phone(await opening, daemon);
  await expect(app.approval).toContainText("npm test");
  expect(await app.page.evaluate(() => opener)).toBeNull();
  await expect(app.page.getByRole("main").locator("..")).toContainText(
    `Started by Widget (${new URL(site).host})`,
  );
  await app.button("Allow").click();

  await expect(approval).toContainText("npm run build");
  const line = await approval.getByText(/^longleash approve/).innerText();
  await daemon.cli(...line.split(" ").slice(1));

  await expect(approval).toContainText("rm -r src");
  await widget.button("Deny").click();
  await expect(transcript.locator(".markdown")).toHaveText([
    ...Array(3).fill("[allow_once]"),
    "[reject_once]",
  ]);
  await expect(app.transcript.getByRole("button", { name: "From the page /cart" })).toBeVisible();
});

test("a prompt carries the parts that are shown, and none that was removed or already sent", async ({
  page,
  widget,
  site,
  daemon,
}) => {
  await page.goto(site);
  await widget.open();
  const session = await warmed(daemon);
  await page.evaluate(async () => {
    console.error("No price");
    await fetch("/api/prices");
  });
  await widget.pick(page.locator("#buy"));
  await widget
    .button(/src\/Buy.svelte:12/)
    .first()
    .click();
  const shown = JSON.parse(await widget.panel.locator(".page-data").innerText());
  expect(shown.picked).toMatchObject([
    { text: "Buy now", source: { fileName: "src/Buy.svelte", lineNumber: 12 } },
  ]);
  await widget.button("Remove 1 failed request").click();
  await expect(widget.button("1 console error")).toBeVisible();
  await widget.send("Make this green");

  await page.evaluate("buy.__svelte_meta.loc.file = '/elsewhere/Buy.svelte'");
  await widget.pick(page.locator("#buy"));
  await widget.button(/^Remove (Buy|<button>)$/).click();
  await widget.button("Remove /cart").click();
  await widget.send("Darker");
  await page.evaluate(() => console.error("No stock"));
  await expect(widget.button("1 console error")).toBeVisible();
  await widget.send("And this?");

  const error = (message: string) => [expect.objectContaining({ message })];
  expect((await daemon.prompts(session)).map(({ context }) => context)).toEqual([
    { picked: shown.picked, route: "/cart", errors: error("No price") },
    undefined,
    { route: "/cart", errors: error("No stock") },
  ]);
  await widget
    .button(/^From the page.*1 console error/)
    .first()
    .click();
  await expect(widget.panel.getByRole("log")).toContainText("No price");
});

test("whatever the page posts is cut to size and stays text", async ({ page, widget, site, daemon }) => {
  await page.goto(site);
  await widget.open();
  const session = await warmed(daemon);
  await widget.frame.evaluate((frame: HTMLIFrameElement) => {
    const post = (message: unknown) => frame.contentWindow?.postMessage(message, "*");
    const huge = "\ud83d가".repeat(20_000);
    const many = (entry: object) => Array.from({ length: 50 }, (_, n) => ({ ...entry, selector: `#n${n}` }));
    for (const junk of [null, "ready", { longleash: "picked" }, { longleash: "page", errors: 7 }]) post(junk);
    for (const picked of many({ tagName: "<img src=x>", html: huge, extra: 1, components: [7] }))
      post({ longleash: "picked", picked });
    post({
      longleash: "page",
      route: huge,
      errors: many({ message: huge, stack: huge }),
      requests: many({ url: huge }),
    });
  });
  await expect(widget.panel.getByText("can't carry more picks")).toBeVisible();
  await expect(widget.button("<<img src=x>>").first()).toBeVisible();
  await expect(widget.button(/^\d+ failed request/)).toBeVisible();
  await widget.send("Look");
  const [prompt] = await daemon.prompts(session);
  expect(Object.keys(prompt.context).sort()).toEqual(["errors", "picked", "requests", "route"]);
  expect(JSON.stringify(prompt.context)).not.toContain("extra");
});

test("a reload in mid-turn loses nothing, and nor does a restart of the daemon", async ({
  page,
  widget,
  site,
  daemon,
}) => {
  await page.goto(site);
  await widget.open();
  const transcript = widget.panel.getByRole("log");
  const gate = join(daemon.root, "gate");
  await widget.send(script("Work", say("Before. "), ["until", gate], say("After."), hang));
  await widget.send("Then this");
  await widget.pick(page.locator("#buy"));
  const pick = widget.button(/^Remove .*Buy.svelte:12/);
  await expect(pick).toBeVisible();
  await widget.field.fill("Half a thou");

  await page.reload();
  writeFileSync(gate, "");
  await expect(transcript.locator(".markdown")).toHaveText("Before. After.");
  await expect(widget.field).toHaveValue("Half a thou");
  await expect(pick).toBeVisible();
  await expect(widget.button("New conversation")).toBeDisabled();

  await widget.button("Cancel turn").click();
  await expect(transcript).toContainText("Turn cancelled");
  await widget.button("Edit queue").click();
  await widget.button("Edit").click();
  await widget.panel.getByLabel("Queued message").fill("Then that");
  await widget.button("Save").click();
  await widget.button("Close").click();
  await widget.button("Continue").click();
  await expect(transcript).toContainText(/Then that.*ok/);

  await daemon.kill("SIGTERM");
  const cutOff = widget.panel.getByText("Longleash isn't answering");
  await expect(cutOff).toBeVisible();
  await widget.button("Send").click();
  await expect(widget.panel.getByRole("alert")).toContainText("Not sent.");
  await daemon.start("--public-url", "https://computer.test");
  await expect(cutOff).toBeHidden();
  await widget.field.press("Enter");
  await expect(transcript).toContainText(/Half a thou.*ok/);

  await widget.button("Continue on the phone").click();
  const [{ id }] = await sessions(daemon);
  expect(await scan(widget.panel.getByRole("img", { name: "QR code" }))).toBe(
    `https://computer.test/#/sessions/${id}`,
  );
  await page.keyboard.press("Escape");
  await expect(widget.panel.getByRole("dialog")).toHaveCount(0);
  await expect(widget.frame).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(widget.frame).toBeHidden();
});

test("two tabs share a conversation and a draft, and a reload undoes no handover", async ({
  page,
  context,
  widget,
  site,
  daemon,
}) => {
  const twin = new Widget(await context.newPage(), daemon);
  for (const each of [widget, twin]) {
    await each.page.goto(site);
    await each.launcher.click();
    await expect(each.code).toHaveText(/\w/);
  }
  await widget.consent();
  await widget.field.fill("Half a thou");
  await expect(twin.field).toHaveValue("Half a thou");
  await twin.send("Half a thought");
  await expect(widget.field).toHaveValue("");
  await expect(widget.panel.getByRole("log")).toContainText(/Half a thought.*ok/);
  const [{ id }, ...more] = await sessions(daemon);
  expect(more).toEqual([]);

  await twin.page.close();
  await daemon.reaches(id, "idle");
  await daemon.post(`/sessions/${id}/handover`, { agent: "other" });
  await page.reload();
  await expect(widget.panel.getByRole("banner")).toContainText("Idle · other");
  await widget.pick(page.locator("#buy"));
  await expect(widget.button(/^Remove .*Buy.svelte:12/)).toBeVisible();
  expect((await daemon.events(id)).filter(({ type }) => type === "handed_over")).toHaveLength(1);
});

test("outside git, the panel says before any approval that there is no undo", async ({
  page,
  widget,
  site,
  daemon,
  project,
}) => {
  await page.goto(site);
  await widget.open();
  const session = await warmed(daemon);
  const warning = widget.panel.getByText("an edit that you allow can't be undone");
  await expect(warning).toBeVisible();

  project.init({ "style.css": "red\n" });
  await project.turn(session, "Make it green", { "style.css": "green\n" });
  await expect(warning).toHaveCount(0);
});

test("a turn's changes are read and undone, and a new conversation starts empty", async ({
  page,
  widget,
  site,
  daemon,
  project,
}) => {
  project.init({ "style.css": "red\n" });
  await page.goto(site);
  await widget.open();
  const first = await warmed(daemon);
  await project.turn(first, "Make it green", { "style.css": "green\n", "vite.config.ts": "new\n" });
  const pages = await page.evaluate(() => history.length);

  await widget.button(/^2 files/).click();
  await expect(widget.panel.getByRole("dialog").getByRole("insertion").first()).toHaveText("green");
  await widget.button("Undo turn").click();
  const refused = widget.panel.getByRole("checkbox", { name: /^vite.config.ts.*Undo this file in the app/ });
  await expect(refused).toBeDisabled();
  await expect(refused).not.toBeChecked();
  await widget.button("Undo 1 file").click();
  await expect(widget.panel.getByRole("log")).toContainText("1 file put back");
  expect(readFileSync(project.path("style.css"), "utf8")).toBe("red\n");
  expect(await page.evaluate(() => history.length)).toBe(pages);

  await widget.button("New conversation").click();
  await expect(widget.panel.getByRole("heading", { name: "What should script do?" })).toBeVisible();
  await widget.send("Afresh");
  const second = (await sessions(daemon)).find(({ id }) => id !== first);
  expect(second?.title).toBe("Afresh");

  // One that is deleted elsewhere gives way to another.
  await daemon.request("DELETE", `/sessions/${second?.id}`);
  await expect(widget.panel.getByRole("heading", { name: "What should script do?" })).toBeVisible();
});

test("the permission mode, the provider and its model hold from the next prompt", async ({
  page,
  widget,
  site,
  daemon,
  project,
  installClaude,
}) => {
  installClaude();
  await page.goto(site);
  await widget.open();
  const transcript = widget.panel.getByRole("log");
  async function choose(name: RegExp) {
    await widget.button("Settings").click();
    await widget.panel.getByRole("radio", { name }).check();
    await widget.button("Close").click();
  }

  await choose(/^Plan/);
  await widget.send(script("Remember teal", ask(edit(project.path("a.css"), "red", "teal")), hang));
  await expect(transcript).toContainText(/plan mode only reads.*\[reject_once\]/);

  await choose(/^SDK/);
  await widget.field.fill("Which colour?");
  await widget.button("Send").click();
  await expect(widget.panel.getByRole("alert")).toContainText("Not sent. A turn is running");
  await widget.button("Cancel turn").click();
  await expect(transcript).toContainText("Turn cancelled");
  await widget.button("Send").click();
  await expect(transcript.locator(".markdown").last()).toContainText(/^default heard:.*Remember teal/s);

  await widget.button("Settings").click();
  await widget.panel.getByRole("combobox", { name: "Model" }).selectOption("Haiku");
  await page.reload();
  await widget.send("Be quick");
  await expect(transcript.locator(".markdown").last()).toContainText("haiku heard: Be quick");

  // The model is the SDK's alone, and the other agent offers none.
  await choose(/^ACP/);
  await widget.send(script("Back", say("Here again")));
  await expect(transcript.locator(".markdown").last()).toHaveText("Here again");
  expect(await sessions(daemon)).toMatchObject([{ agent: "script" }]);
});

test("the panel offers to resume, and a delayed prompt doesn't make it look busy", async ({
  page,
  widget,
  site,
}) => {
  await page.goto(site);
  await widget.open();
  await widget.send(script("Work", say("Begun"), fail("Overloaded")));
  await widget.button("Resume").click();
  // A resume repeats the prompt, and so the script.
  await expect(widget.panel.getByRole("log").locator(".markdown")).toHaveText(["Begun", "Begun"]);
  await widget.button("Dismiss").click();
  await expect(widget.button("Resume")).toHaveCount(0);

  await widget.field.fill("Tidy up");
  await widget.button("Send later").click();
  await widget.button(/^In an hour/).click();
  await expect(widget.panel.getByRole("region", { name: "Queue" })).toContainText(/1 scheduled.*Tidy up/);
  await expect(widget.field).toHaveValue("");
  await expect(widget.button("New conversation")).toBeEnabled();
});
