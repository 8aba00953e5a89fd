import { writeFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { PNG } from "../support/png";
import { ask, hang, say, script, shell, waitFor } from "../support/script";

const back = (page: Page) => page.evaluate(() => history.back());
/** Waits until the app has left the history entries of its closed sheets. */
const settled = (page: Page) => page.waitForFunction(() => !history.state?.sheets);

test("a sheet and its text outlast whatever arrives", async ({ page, phone, daemon }) => {
  const gate = `${daemon.root}/gate`;
  const session = await phone.openSession(script("Build", waitFor(gate), ask(shell("make")), say("Built")));
  await daemon.reaches(session, "running");
  await daemon.prompt(session, "Queued");
  await phone.button("Edit queue").tap();
  await phone.sheet.getByRole("button", { name: "Edit", exact: true }).tap();
  const field = page.getByLabel("Queued message");
  await field.fill("Queued, and");
  async function goesOnWith(word: string) {
    const before = await field.inputValue();
    await field.tap();
    await page.keyboard.press("End");
    await page.keyboard.type(` ${word}`);
    await expect(field).toHaveValue(`${before} ${word}`);
  }

  writeFileSync(gate, "");
  await expect(page.locator(".approval")).toBeVisible();
  await expect(phone.sheet).toBeVisible();
  await goesOnWith("asked");

  await daemon.allowNext();
  await expect(page.locator(".queue")).toHaveCount(0);
  await goesOnWith("ran");

  page.once("dialog", (leaving) => leaving.accept());
  await page.reload();
  await expect(phone.sheet).toContainText("That message has already reached the agent");

  await page.setViewportSize({ width: 1200, height: 800 });
  await expect(page.locator(".sidebar")).toBeVisible();
  await goesOnWith("widened");

  const upgraded = { ...(await daemon.get("/daemon")), build: "the next one" };
  await page.route("**/v1/daemon", (route) => route.fulfill({ json: upgraded }));
  await Promise.all([page.waitForResponse("**/v1/daemon"), daemon.restart()]);
  await expect(phone.cutOff).toHaveCount(0);
  await goesOnWith("upgraded");

  await daemon.request("DELETE", `/sessions/${session}`);
  await expect(page.locator(".sidebar")).not.toContainText("Build");
  await goesOnWith("deleted");
  await expect(field).toHaveValue("Queued, and asked ran widened upgraded deleted");

  // The reload for the new build has waited for this.
  await Promise.all([page.waitForEvent("load"), phone.button("Close").tap()]);
  await expect(phone.sheet).toHaveCount(0);
});

test("a sheet outlasts the button that opened it", async ({ page, phone }) => {
  await phone.openSession(script("Chat", say("Hello")));
  await phone.button("Edit follow-ups").tap();
  await phone.sheet.getByRole("button", { name: /^Add/ }).tap();
  await page.getByLabel("Button label").fill("Lint");

  // The follow-ups give way to a draft, such as one that another tab has written.
  await phone.field.evaluate((field: HTMLTextAreaElement) => {
    field.value = "A draft";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  await expect(page.locator(".chips")).toHaveCount(0);
  await expect(page.getByLabel("Button label")).toHaveValue("Lint");
  await phone.button("Close").tap();
  await expect(phone.sheet).toHaveCount(0);
});

test("Back closes a sheet, and no sheet leaves an entry in the history", async ({ page, phone, daemon }) => {
  const session = await daemon.session(script("Chat", say("Hello")));
  await phone.open();
  const openSettings = async () => {
    await phone.button("Session settings").tap();
    await expect(phone.button("Rename")).toBeVisible();
  };
  async function isOneStepFromHome() {
    await expect(phone.sheet).toHaveCount(0);
    await settled(page);
    await expect(page).toHaveURL(new RegExp(`${session}$`));
    await back(page);
    await phone.link(/^Chat/).tap();
  }
  await phone.link(/^Chat/).tap();

  await test.step("Back, from a sheet that replaced another", async () => {
    await openSettings();
    await phone.button("Rename").tap();
    await back(page);
    await isOneStepFromHome();
  });
  await test.step("the cross", async () => {
    await openSettings();
    await phone.button("Close").tap();
    await isOneStepFromHome();
  });
  await test.step("a reload", async () => {
    await openSettings();
    await page.reload();
    await isOneStepFromHome();
  });
  await test.step("a link in the sheet", async () => {
    await openSettings();
    await phone.sheet.getByRole("link", { name: /Audit/ }).tap();
    await expect(page).toHaveURL(/audit$/);
    await back(page);
    await isOneStepFromHome();
  });
  await test.step("a sheet that replaces its screen", async () => {
    await openSettings();
    await phone.button(/^Delete/).tap();
    await phone.sheet.locator(".button.danger").tap();
    await expect(page).toHaveURL(/#\/$/);
    const visited = await page.evaluate(
      "navigation.entries().slice(0, navigation.currentEntry.index).map((e) => e.url)",
    );
    expect(visited).toEqual([`${daemon.url}/#/`]);
  });
});

test("Back closes only the top sheet of two", async ({ page, phone }) => {
  await phone.openSession(script("Busy", hang));
  await expect(phone.status).toHaveText("Running");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PNG, "base64") });
  await phone.send("Look");
  await phone.button("Edit queue").tap();
  await phone.sheet.locator(".thumbnail").tap();
  await expect(page.locator("dialog")).toHaveCount(2);

  await back(page);
  await expect(page.locator("dialog")).toHaveAccessibleName("Edit queue");
  await back(page);
  await expect(phone.sheet).toHaveCount(0);
  await expect(phone.queue).toBeVisible();
});

test("only a deliberate choice discards what was typed in a sheet", async ({ page, phone }) => {
  await phone.openSession(script("Chat", say("Hello")));
  const field = page.getByLabel("Session title");
  const question = page.getByText("Discard what you typed?");
  const tapOutside = () => page.locator("html").tap({ position: { x: 100, y: 20 }, force: true });
  await phone.button("Session settings").tap();
  await phone.button("Rename").tap();

  // Selecting text may end outside the sheet.
  await field.hover();
  await page.mouse.down();
  await page.mouse.move(100, 20);
  await page.mouse.up();
  await field.fill("A better name");
  await tapOutside();
  await expect(field).toHaveValue("A better name");

  await back(page);
  await expect(question).toBeVisible();
  await phone.button("Keep editing").tap();
  await expect(question).toHaveCount(0);
  for (let press = 0; press < 3; press++) await page.keyboard.press("Escape");
  await expect(question).toBeVisible();
  await expect(field).toHaveValue("A better name");
  await phone.button("Discard").tap();
  await expect(phone.sheet).toHaveCount(0);

  await phone.button("Session settings").tap();
  await expect(phone.button("Rename")).toBeVisible();
  await tapOutside();
  await expect(phone.sheet).toHaveCount(0);
});

test("a form is protected on its review step too, and from a reload", async ({ page, phone }) => {
  await phone.open("/agents");
  await phone.button("Add an agent").tap();
  await page.getByLabel("Short name").fill("mine");
  await page.getByLabel("Command", { exact: true }).fill("my-agent --acp");
  await phone.button("Review the command").tap();
  await expect(page.getByLabel("Short name")).toHaveCount(0);

  await back(page);
  await phone.button("Keep editing").tap();
  await phone.button("Back").tap();
  const warned = page.waitForEvent("dialog").then((warning) => warning.dismiss());
  await page.evaluate(() => void setTimeout(() => location.reload()));
  await warned;
  await expect(page.getByLabel("Short name")).toHaveValue("mine");
});
