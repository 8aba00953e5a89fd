import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../support/fixtures";
import { hang, say, script } from "../support/script";

const read = (folder: string) => readFileSync(join(folder, "a.txt"), "utf8");

test("a fork opens with that turn's files, and shows the earlier conversation", async ({
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.txt": "old\n" });
  const parent = await phone.openSession();
  await project.turn(parent, "Apple", { "a.txt": "apple\n" });
  await project.turn(parent, "Pear", { "a.txt": "pear\n" });

  await phone.button("Fork from here").first().tap();
  await expect(phone.sheet.getByRole("switch")).toBeChecked();
  await phone.button("Fork session").tap();
  await expect(phone.transcript).toContainText(/Forked from “Apple”.*gets the transcript.*own worktree/);
  const [fork] = (await daemon.get("/sessions")).sessions;
  expect([read(fork.cwd), read(project.folder)]).toEqual(["apple\n", "pear\n"]);

  await phone.button("Earlier conversation").tap();
  await expect(phone.messages).toContainText("Apple");
  await expect(phone.messages).not.toContainText("Pear");
  await phone.link("Open the parent session").tap();
  await expect(phone.transcript.locator("[aria-current]")).toContainText("Apple");
});

test("an earlier prompt is edited and resent, after its running successor is cancelled", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  project.init({ "a.txt": "old\n" });
  const session = await phone.openSession();
  await project.turn(session, "Apple", { "a.txt": "apple\n" });
  await project.turn(session, "Pear", { "a.txt": "pear\n" });
  await daemon.prompt(session, script("Plum", say("Busy"), hang));
  await expect(phone.messages).toHaveText("Busy");

  await phone.button("Edit and resend").nth(1).tap();
  const field = phone.sheet.getByLabel("Message");
  await expect(field).toHaveValue(/^Pear/);
  await field.fill(script("Fig", say("Figs it is")));
  await page.reload();
  await phone.button("Edit and resend").nth(1).tap();
  await expect(field).toHaveValue(/^Fig/);
  await phone.button("Cancel the turn").tap();
  await expect(phone.sheet).toContainText("The 2 turns from here on will be abandoned");
  await expect(phone.sheet.getByRole("checkbox", { name: /^a.txt/ })).toBeChecked();
  await phone.button("Undo 1 file and resend").tap();
  await expect(phone.messages.last()).toHaveText("Figs it is");
  await expect(phone.messages.last()).toBeInViewport();
  expect(read(project.folder)).toBe("apple\n");

  await page.reload();
  const abandoned = phone.transcript.getByRole("region", { name: "Abandoned" });
  await expect(abandoned).toContainText(/Pear.*Plum/s);
  await expect(abandoned).not.toContainText(/Apple|Fig|put back/);
  await expect(phone.button("Edit and resend")).toHaveCount(2);
  expect(await phone.overflowing()).toEqual([]);

  await phone.button("Reverse this undo").tap();
  await phone.button("Undo 1 file").tap();
  await expect.poll(() => read(project.folder)).toBe("pear\n");
});

test.describe("in Korean, outside git", () => {
  test.use({ locale: "ko-KR" });

  test("a fork says that it shares the folder", async ({ phone }) => {
    await phone.openSession("사과");
    await phone.button("여기서 분기").tap();
    await expect(phone.sheet).toContainText("두 세션이 한 폴더에서");
    await phone.button("세션 분기").tap();
    await expect(phone.transcript).toContainText("원래 세션과 폴더를 같이 쓰므로");
  });
});
