import { readFileSync } from "node:fs";
import { expect, test } from "../support/fixtures";
import { Phone } from "../support/phone";
import { hang, script } from "../support/script";
import { stored } from "../support/stored";

const textFile = (name: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(`All of ${name}`) });

test("two tabs share a draft, and each message from either is sent", async ({
  page,
  context,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await phone.field.fill("From the first");
  const other = new Phone(await context.newPage(), daemon);
  await other.page.goto(page.url());
  await expect(other.field).toHaveValue("From the first");
  await phone.button("Send").tap();
  await expect(phone.messages).toHaveText("ok");

  await other.page.locator("input[type=file]").setInputFiles(textFile("log.txt"));
  await expect(page.locator(".uploads li")).toHaveText(/log.txt/);
  await other.button("Send").tap();
  await expect(page.locator(".uploads li")).toHaveCount(0);
  await expect
    .poll(() => daemon.prompts(session))
    .toMatchObject([{ text: "From the first" }, { text: "", attachments: [{ name: "log.txt" }] }]);
});

test("an upload that a reload cuts short is finished, and its copy goes once it is sent", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await page.route("**/attachments?*", () => {});
  await page.locator("input[type=file]").setInputFiles(textFile("log.txt"));
  await expect(page.locator(".uploads li")).toHaveText(/log.txt.*Uploading/);
  await expect.poll(() => stored(page)).toMatch(/longleash-files.*log\.txt/);
  await page.unrouteAll();
  await page.reload();
  await phone.button("Send").tap();
  await expect(phone.messages).toHaveText("ok");
  expect(await daemon.prompts(session)).toMatchObject([{ attachments: [{ name: "log.txt", size: 14 }] }]);
  await expect.poll(() => stored(page)).not.toMatch(/"bytes"/);
});

test("what was not sent outlives its session, and is copied, saved and used in a new one", async ({
  page,
  context,
  phone,
  daemon,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const session = await phone.openSession("Hello");
  await page.locator("input[type=file]").setInputFiles(textFile("log.txt"));
  await page.route("**/prompts", (route) => route.abort());
  await phone.send("Unsent");
  await phone.field.fill("Half a thought");
  await daemon.request("DELETE", `/sessions/${session}`);
  await page.unroute("**/prompts");

  const card = page.getByRole("region", { name: "Not sent: its session was deleted" });
  await expect(phone.heading("This session was deleted")).toBeVisible();
  await expect(card).toContainText(/Unsent\s+Half a thought.*log.txt/);
  await phone.link("See all sessions").tap();
  await page.reload();
  await phone.button("Copy").tap();
  await expect.poll(() => phone.clipboard()).toBe("Unsent\n\nHalf a thought");
  const saved = page.waitForEvent("download");
  await phone.button(/^log.txt/).tap();
  expect(readFileSync(await (await saved).path(), "utf8")).toBe("All of log.txt");

  await phone.button("Use in a new session").tap();
  await expect(page.locator(".uploads li")).toHaveText(/log.txt/);
  await page.reload();
  await page.getByRole("radio", { name: /Demo/ }).check();
  await phone.button("Start session").tap();
  await page.waitForURL(/sessions/);
  await expect
    .poll(() => daemon.prompts(page.url().replace(/.*\//, "")))
    .toMatchObject([{ text: "Unsent\n\nHalf a thought", attachments: [{ name: "log.txt", size: 14 }] }]);
  await phone.link(/^Back/).tap();
  await expect(phone.link("Settings")).toBeVisible();
  await expect(card).toHaveCount(0);
});

test("a draft and comments whose session was deleted while the app was closed wait to be discarded", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession("Hello");
  await expect(phone.status).toHaveText("Idle");
  await phone.field.fill("Half a thought");
  const comment = { id: "1", path: "a.txt", line: 1, removed: false, quote: "one", text: "Why one?" };
  await page.evaluate(
    ([session, comment]) => localStorage.setItem(`longleash.comments.${session}`, JSON.stringify([comment])),
    [session, comment],
  );
  await page.goto("about:blank");
  await daemon.request("DELETE", `/sessions/${session}`);
  await page.goto(daemon.url);
  await expect(page.getByRole("region", { name: /^Not sent/ })).toContainText(/Half a thought.*Why one\?/s);
  await phone.button("Discard").tap();
  await phone.button("Yes, discard it").tap();
  await expect(page.getByRole("region", { name: /^Not sent/ })).toHaveCount(0);
  await expect.poll(() => stored(page)).not.toMatch(/Half a thought|Why one/);
});

test("an unsaved edit of a queued message outlasts its session", async ({ page, phone, daemon }) => {
  const session = await phone.openSession(script("Long job", hang));
  await daemon.reaches(session, "running");
  await daemon.prompt(session, "Queued");
  await phone.button("Edit queue").tap();
  await phone.sheet.getByRole("button", { name: "Edit", exact: true }).tap();
  await page.getByLabel("Queued message").fill("Queued, and better");
  page.once("dialog", (leaving) => leaving.accept());
  await page.goto("about:blank");
  await daemon.request("DELETE", `/sessions/${session}`);
  await page.goto(daemon.url);
  await expect(page.getByRole("region", { name: /^Not sent/ })).toContainText("Queued, and better");
  await phone.button("Discard").tap();
  await phone.button("Yes, discard it").tap();
  await expect.poll(() => stored(page)).not.toContain("and better");
});

test("a task that was not started outlasts its tab", async ({ page, context, phone }) => {
  await phone.open("/new");
  await page.getByRole("textbox").first().fill("A long task");
  const next = await context.newPage();
  await next.goto(page.url());
  await expect(next.getByRole("textbox").first()).toHaveValue("A long task");
});
