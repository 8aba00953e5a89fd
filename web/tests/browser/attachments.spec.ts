import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { hang, script } from "../support/script";

const file = (name: string, mimeType: string, content: string | Buffer) => ({
  name,
  mimeType,
  buffer: Buffer.from(content),
});

test("a photo and files are picked, pasted and dropped, and reach the agent and the transcript", async ({
  page,
  phone,
  daemon,
}) => {
  const journal = join(daemon.root, "journal");
  daemon.configure(scriptAgent("script", "--caps", "image,embedded", "--journal", journal));
  await phone.openSession(script("Long job", hang));
  await expect(phone.status).toHaveText("Running");
  const photo = await page.screenshot();

  const picker = page.waitForEvent("filechooser");
  await phone.button("Attach a photo or file").tap();
  await (await picker).setFiles([
    file("bug.png", "image/png", photo),
    file("logo.svg", "image/svg+xml", "<svg/>"),
  ]);
  await phone.field.evaluate((field) => {
    const holding = (name: string, content: BlobPart) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([content], name));
      return transfer;
    };
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("오류.txt", "Out of memory") }));
    for (const dataTransfer of [
      holding("stray.txt", "x"),
      holding("film.mov", new Uint8Array(20 * 2 ** 20 + 1)),
    ])
      field.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  });
  await expect(page.locator(".toast")).toContainText("film.mov is over 20 MiB");
  await phone.button("Remove stray.txt").tap();
  await expect(phone.button("Send")).toBeEnabled();

  await page.reload();
  await expect(page.locator(".uploads li")).toHaveText([/bug.png/, /logo.svg/, /오류.txt/]);
  await phone.button("Send").tap();
  await expect(page.getByRole("region", { name: "Queue" })).toContainText("bug.png, logo.svg, 오류.txt");
  await phone.button("Cancel turn").tap();
  await phone.button("Continue").tap();
  await expect(phone.messages).toHaveText("ok");
  expect(readFileSync(journal, "utf8")).toContain(photo.toString("base64"));

  await expect(phone.transcript.locator("img")).toHaveAttribute("src", /^blob:/);
  await phone.button("View bug.png").tap();
  await expect(phone.sheet.getByRole("img")).toHaveJSProperty("naturalWidth", 390);
  await phone.button("Close").tap();
  const saved = page.waitForEvent("download");
  await phone.button(/^logo.svg/).tap();
  expect(readFileSync(await (await saved).path(), "utf8")).toBe("<svg/>");
});

test("an upload that fails says why, holds the text back, and can be retried", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await phone.openSession();
  await page.route("**/attachments?*", (route) => route.abort(), { times: 1 });
  await phone.field.fill("Read this");
  await page.locator("input[type=file]").setInputFiles(file("log.txt", "text/plain", "x"));
  await expect(page.getByRole("alert")).toContainText("needs a connection");
  await expect(phone.button("Send")).toBeDisabled();
  await phone.button("Try again").tap();

  await page.route("**/prompts", (route) => route.abort());
  await phone.button("Send").tap();
  await phone.button("Edit").tap();
  await page.unroute("**/prompts");
  await phone.button("Send").tap();
  await expect(phone.messages).toHaveText("ok");
  expect(await daemon.prompts(session)).toMatchObject([
    { text: "Read this", attachments: [{ name: "log.txt" }] },
  ]);
});
