import type { Page } from "@playwright/test";
import { expect, test } from "../support/fixtures";
import { ask, question, say, script, shell } from "../support/script";

const webStorage = (page: Page) => page.evaluate(() => JSON.stringify([sessionStorage, localStorage]));

test("a deny's reason is kept until the request ends", async ({ page, phone, daemon }) => {
  const session = await phone.openSession(script("Ship", ask(shell("make"))));
  await phone.button("Deny with a reason…").tap();
  const reason = page.getByLabel("Why not?");
  await reason.fill("Test it first");
  await phone.button("Answer later").tap();
  await phone.button(/Review/).tap();
  await expect(reason).toHaveValue("Test it first");

  await page.reload();
  await expect(reason).toHaveValue("Test it first");
  await phone.button("Deny and send").tap();
  await daemon.logs(session, (event) => event.type === "prompt" && event.text === "Test it first");
  await expect.poll(() => webStorage(page)).not.toContain("Test it first");
});

test("a half-filled form is kept until the question ends, and its secret is never stored", async ({
  page,
  phone,
  daemon,
}) => {
  const fields = { host: { type: "string", title: "Host" }, api_key: { type: "string", title: "Value" } };
  await phone.openSession(script("Deploy", question("Where to?", fields), say("Deploying")));
  const [host, key] = [
    page.getByRole("textbox", { name: "Host" }),
    page.getByRole("textbox", { name: "Value" }),
  ];
  await host.fill("seoul-1");
  await key.fill("hunter2");
  await phone.link(/^Back/).tap();
  await phone.link(/script asks/).tap();
  await expect(key).toHaveValue("hunter2");
  expect(await webStorage(page)).not.toContain("hunter2");

  await page.reload();
  await expect(host).toHaveValue("seoul-1");
  await expect(key).toHaveValue("");
  await daemon.allowNext();
  await expect(phone.messages).toHaveText("Deploying");
  await expect.poll(() => webStorage(page)).not.toContain("seoul-1");
});
