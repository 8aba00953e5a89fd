import { expect, test } from "../support/fixtures";
import { PNG } from "../support/png";
import { say, script, update } from "../support/script";

const numbered = (count: number) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");

test("a path in the transcript opens its file, at its line", async ({ page, phone, project }) => {
  project.init({ "src/long.txt": numbered(40_000), "docs/my notes.md": "spaced\n", "src/cart.ts": "cart\n" });
  const read = {
    toolCallId: "r",
    kind: "read",
    title: "Look",
    locations: [{ path: project.path("src/cart.ts") }],
  };
  const answer =
    "`src/long.txt:35000`, `cart.ts`, [`notes.md`](docs/my%20notes.md), `gone/cart.ts`, `items.map`";
  await phone.openSession(script("Go", update("tool_call", read), say(answer)));
  const lines = phone.sheet.locator(".patch-line");
  const close = () => phone.button("Close").tap();

  await phone.button("src/long.txt:35000").tap();
  await expect(phone.sheet.locator(".patch-line[aria-current]")).toHaveText("35000line 35000");
  await expect(phone.sheet.locator(".patch-line[aria-current]")).toBeInViewport();
  await phone.button("Show earlier lines").tap();
  await expect(lines.first()).toHaveText("34501line 34501");
  await close();

  await expect(page.locator(".markdown .file-link")).toHaveCount(4);
  for (const [link, text] of [
    ["cart.ts", "1cart"],
    ["notes.md", "1spaced"],
  ] as const) {
    await page.getByRole("button", { name: link, exact: true }).tap();
    await expect(lines).toHaveText([text]);
    await close();
  }

  await phone.button("gone/cart.ts").tap();
  await expect(phone.sheet).toContainText("There is no such file");
  await phone.sheet.getByRole("button", { name: "cart.ts" }).last().tap();
  await expect(lines).toHaveText(["1cart"]);
  await close();

  await phone.button(/^Look/).tap();
  await phone.button("src/cart.ts").tap();
  await expect(lines).toHaveText(["1cart"]);
});

test("a long text goes on past its first page", async ({ phone, project }) => {
  project.init({ "wide.txt": `${"x".repeat(200_000)}\n${"y".repeat(200_000)}\nlast\n` });
  await phone.openSession(script("Go", say("`wide.txt`")));
  await phone.button("wide.txt").tap();
  await expect(phone.sheet.locator(".line-number")).toHaveText(["1"]);
  await phone.button("Show more lines").tap();
  await expect(phone.sheet.locator(".line-number")).toHaveText(["1", "2", "3"]);
  await expect(phone.button("Show more lines")).toHaveCount(0);
});

test("browsing shows pictures as pictures, and pages as text", async ({ page, phone, project }) => {
  const markup = '<svg xmlns="http://www.w3.org/2000/svg" onload="document.title = 1"/>';
  project.init({ "art/logo.png": Buffer.from(PNG, "base64"), "art/logo.svg": markup, "a.bin": "\0" });
  await phone.openSession();
  await phone.button("Session settings").tap();
  await phone.button("Browse files").tap();
  const entry = (name: string) => phone.sheet.locator(".row", { hasText: name }).tap();

  await entry("art");
  await entry("logo.png");
  await expect(phone.sheet.getByRole("img", { name: "logo.png" })).toHaveJSProperty("naturalWidth", 16);
  await phone.button("art/").tap();
  await entry("logo.svg");
  await expect(phone.sheet.locator(".patch-line")).toHaveText(`1${markup}`);
  await expect(page).toHaveTitle("Longleash");

  await phone.sheet.getByRole("navigation").getByRole("button").first().tap();
  await page.getByLabel("Find a file by name").fill("bin");
  await entry("a.bin");
  await expect(phone.sheet).toContainText("A binary file can't be shown");
});

test("each secret file is asked for before it is shown, and so is leaving the project", async ({
  page,
  phone,
  project,
}) => {
  project.init({ ".env": "KEY=hunter2\n", ".env.local": "KEY=other\n", "../note.txt": "outside\n" });
  await phone.openSession(script("Go", say("`.env` and `../note.txt`")));
  const stray = await phone.tapAsSoonAs(".file-viewer .button");
  await phone.button(".env").tap();
  await stray();
  await expect(phone.button("Show it")).toBeEnabled();
  await expect(phone.sheet).toContainText("This file may hold secrets");
  await phone.button("Show it").tap();
  await expect(page.locator(".patch-line")).toHaveText("1KEY=hunter2");

  await phone.sheet.getByRole("navigation").getByRole("button").tap();
  await phone.sheet.locator(".row", { hasText: ".env.local" }).tap();
  await expect(phone.sheet).toContainText("This file may hold secrets");
  await phone.button("Close").tap();

  await phone.button("../note.txt").tap();
  await expect(phone.sheet).toContainText("This is outside the project");
  await phone.button("Show it").tap();
  await expect(page.locator(".patch-line")).toHaveText("1outside");
});

test("the branch leaves out the base's work, and comments on its diffs and files go together", async ({
  page,
  phone,
  project,
}) => {
  project.init({ "a.txt": numbered(20) });
  project.git("switch", "--quiet", "--create", "fix");
  project.commit({ "a.txt": numbered(20).replace("line 1\n", "mended\n") });
  project.git("switch", "--quiet", "main");
  project.commit({ "theirs.txt": "theirs\n" });
  project.git("switch", "--quiet", "fix");
  await phone.openSession();
  await phone.link("Changes").tap();
  await phone.button("Branch").tap();
  await expect(page.getByText("fix against main")).toBeVisible();
  await expect(page.getByText("The base has moved on by 1 commit.")).toBeVisible();
  await expect(page.locator(".file-head")).toHaveText(["a.txtModified+1 −1"]);

  await page.locator("ins").tap();
  await page.getByLabel("Comment on line 1").fill("Why?");
  await phone.button("Add comment").tap();
  await phone.button("Open the file").tap();
  await expect(phone.sheet.locator(".line-comment")).toHaveText("Why?");
  await phone.sheet.getByText("line 20").tap();
  await page.getByLabel("Comment on line 20").fill("This too");
  await phone.button("Add comment").tap();
  await phone.sheet.getByRole("button", { name: "Follow up (2)" }).tap();
  await phone.send("Please");
  await expect(phone.transcript).toContainText(
    /a.txt:1\s+> mended\s+Why\?\s+a.txt:20\s+> line 20\s+This too/,
  );
});
