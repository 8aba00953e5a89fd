import { chmodSync, renameSync, rmSync } from "node:fs";
import { expect, test } from "../support/fixtures";
import { edit, script, update } from "../support/script";

const CART = "export function total(items) {\n  return 0;\n}\n";
const FIXED = CART.replace("return 0;", 'return sum(items, "<b>price</b>");');

test("a turn's end leads to its diffs, numbered and highlighted", async ({ page, phone, project }) => {
  project.init({ "src/cart.ts": CART });
  const session = await phone.openSession();
  await project.turn(session, "Fix the total", { "src/cart.ts": FIXED });
  await project.turn(session, "Add notes", { "메모.txt": "하나\n둘\n" });

  await phone.link("1 file +1 −1").tap();
  await expect(page.locator(".line-number")).toHaveText(["1", "2", "2", "3"]);
  await expect(page.locator("del")).toHaveText("return 0;");
  await expect(page.locator("ins .hljs-string")).toHaveText('"<b>price</b>"');

  await page.getByLabel("Show the changes of").selectOption("Whole session");
  await expect(page.locator(".changes-total")).toContainText("2 files+3 −1");
  await expect(page.locator(".file-head")).toHaveText([/src\/cart.ts/, /메모.txt/]);
  await expect(phone.button("Undo turn")).toHaveCount(0);
});

test("renames, deletions, modes, binary and huge files each say what they are", async ({
  page,
  phone,
  project,
}) => {
  project.init({ "old.ts": CART, "run.sh": "true\n", "gone.txt": "bye\n" });
  const session = await phone.openSession();
  const written = {
    "logo.png": new Uint8Array([137, 0, 1, 2]),
    "huge.txt": "a long enough line\n".repeat(500_000),
  };
  await project.turn(session, "Tidy", written, () => {
    renameSync(project.path("old.ts"), project.path("new.ts"));
    chmodSync(project.path("run.sh"), 0o755);
    rmSync(project.path("gone.txt"));
  });

  await phone.link("Changes").tap();
  const cases = [
    [/^gone.txt Deleted · Not reported/, "bye"],
    [/^huge.txt Added/, "too large to show"],
    [/^logo.png Added · Binary$/, "A binary file"],
    [/^new.ts Renamed from old.ts/, "No lines changed"],
    [/^run.sh Modified · Now executable/, "No lines changed"],
  ] as const;
  for (const [name, inside] of cases) {
    await phone.button(name).tap();
    await expect(page.getByRole("listitem").filter({ has: phone.button(name) })).toContainText(inside);
  }
});

test("thousands of files and lines come a few at a time", async ({ page, phone, project }) => {
  project.init({ "a.txt": "" });
  const session = await phone.openSession();
  const generated = Object.fromEntries(Array.from({ length: 2_000 }, (_, n) => [`gen/${n}.txt`, "x\n"]));
  await project.turn(session, "Generate", { "long.txt": "line\n".repeat(1_000) }, () =>
    project.write(generated),
  );

  await phone.link(/^2,001 files/).tap();
  await expect(page.getByRole("listitem")).toHaveCount(100);
  await phone.button("Show more (1,901 files hidden)").tap();
  await expect(page.getByRole("listitem")).toHaveCount(200);

  await page.getByLabel("Filter by path").fill("LONG");
  await phone.button(/^long.txt/).tap();
  await expect(page.locator("ins")).toHaveCount(400);
  await phone.button("Show more (600 lines hidden)").tap();
  await expect(page.locator("ins")).toHaveCount(800);
});

test("comments on lines gather at the composer, and go with the next follow-up", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "src/cart.ts": CART });
  const session = await phone.openSession();
  await project.turn(session, "Fix the total", { "src/cart.ts": FIXED });
  await phone.link("Changes").tap();
  for (const [line, text] of [
    [/return sum/, "Round it"],
    [/return 0/, "Keep for no items"],
    [/export/, "Never mind"],
  ] as const) {
    await phone.button(line).tap();
    await page.getByLabel(/Comment on line/).fill(text);
    await phone.button("Add comment").tap();
    await expect(phone.button(text)).toBeVisible();
  }
  await phone.link("Follow up (3)").tap();
  await page.reload();
  await phone.button("Remove the comment on cart.ts:1").tap();
  const pending = page.getByRole("region", { name: "Comments" });
  await expect(pending.getByRole("listitem")).toHaveText([
    "cart.ts:2 Round it",
    "cart.ts:2 Keep for no items",
  ]);

  await phone.send("Nearly there.");
  await expect(pending).toHaveCount(0);
  expect((await daemon.prompts(session))[1]?.text).toBe(
    [
      "Nearly there.",
      "Comments on the changes:",
      'src/cart.ts:2\n>   return sum(items, "<b>price</b>");\nRound it',
      "src/cart.ts:2 (removed line)\n>   return 0;\nKeep for no items",
    ].join("\n\n"),
  );
});

test("a half-written comment is kept by a reload or a tap on another line, and dropped by Cancel", async ({
  page,
  phone,
  project,
}) => {
  project.init({ "cart.ts": CART });
  const session = await phone.openSession();
  await project.turn(session, "Fix the total", { "cart.ts": FIXED });
  await phone.link("Changes").tap();
  await phone.button(/return sum/).tap();
  await page.getByLabel("Comment on line 2").fill("Round");
  await page.reload();
  await phone.button(/return sum/).tap();
  await expect(page.getByLabel("Comment on line 2")).toHaveValue("Round");
  await page.getByLabel("Comment on line 2").fill("Round it");
  await phone.button(/export/).tap();
  await page.getByLabel("Comment on line 1").fill("Never mind");
  await phone.button("Cancel").tap();
  await phone.link("Follow up (1)").tap();
  await expect(page.getByRole("region", { name: "Comments" }).getByRole("listitem")).toHaveText(
    "cart.ts:2 Round it",
  );
});

test("comments alone can be sent, and run once though the answer is lost", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "cart.ts": CART });
  const session = await phone.openSession();
  await project.turn(session, "Fix the total", { "cart.ts": FIXED });
  await phone.link("Changes").tap();
  await phone.button(/return sum/).tap();
  await page.getByLabel("Comment on line 2").fill("Round it");
  await phone.button("Add comment").tap();
  await phone.link("Follow up (1)").tap();

  await page.route("**/prompts", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await phone.button("Send").tap();
  await expect(phone.messages).toHaveText("ok");
  await expect(page.getByRole("list", { name: "Outbox" })).toHaveCount(0);
  await expect(page.getByRole("region", { name: "Comments" })).toHaveCount(0);
  expect(await daemon.prompts(session)).toHaveLength(2);
});

test("outside git the reported diffs are shown, and undo is said to need git", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  const session = await phone.openSession();
  await phone.link("Changes").tap();
  await expect(page.getByText("No edits were reported")).toBeVisible();

  const call = { ...edit(project.path("cart.ts"), CART, FIXED), toolCallId: "a", status: "completed" };
  await daemon.prompt(session, script("Fix", update("tool_call", call)));
  await expect(page.locator("del")).toHaveText("return 0;");
  await page.getByLabel("Show the changes of").selectOption({ index: 1 });
  await expect(page).toHaveURL(/turn=/);
  await expect(page.locator("del")).toHaveText("return 0;");
  await expect(page.getByText("Undo needs git")).toBeVisible();
  await expect(phone.button(/^Undo/)).toHaveCount(0);
});
