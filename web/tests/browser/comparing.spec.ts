import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { script, update } from "../support/script";
import { initForShipping, read, setCheck } from "../support/shipping";

const WORK =
  "case $(git branch --show-current) in *other*) echo good;; *) echo bad; : > b.txt;; esac > a.txt";
const COST = update("usage_update", { used: 1, size: 9, cost: { amount: 0.5, currency: "USD" } });
const PROMPT = script("Mend it", ["sh", WORK], COST);

test.use({ config: scriptAgent("other", "--models", "small", "large") });
test.beforeEach(({ project }) => initForShipping(project));

test("two agents get one prompt, are compared, and the one that is kept is merged", async ({
  page,
  phone,
  daemon,
  project,
}) => {
  setCheck(daemon, project, "read line < a.txt; test $line = good");
  await phone.open("/new");
  await page.getByRole("link", { name: /Compare/ }).tap();
  await page.getByLabel("Prompt").fill(PROMPT);
  await phone.button("shop").tap();
  await page.getByRole("combobox", { name: "Agent 1" }).selectOption("script");
  await page.getByRole("combobox", { name: "Agent 2" }).selectOption("other");
  const second = page.getByRole("group", { name: "Agent 2" });
  await second.getByRole("button", { name: "Choose model and mode" }).tap();
  await second.getByRole("combobox", { name: "Model" }).selectOption("large");
  await phone.button("Start 2 agents").tap();

  const lost = page.getByRole("region", { name: "script" });
  const kept = page.getByRole("region", { name: /other · large/i });
  await expect(lost).toContainText(/Check failed.*2 files.*\d s.*\$0\.50/);
  await expect(kept).toContainText(/Check passed.*1 file/);
  const diffs = page.getByRole("region", { name: "Changes" });
  await expect(diffs).toContainText("bad");
  await diffs.getByRole("button", { name: /other/ }).tap();
  await expect(diffs).toContainText("good");

  await lost.getByRole("link", { name: "Open" }).tap();
  await phone.link("Compare").tap();
  await phone.link("Back").tap();
  await page
    .getByRole("region", { name: "Comparisons" })
    .getByRole("link", { name: /^Mend it/ })
    .tap();
  const stray = await phone.tapAsSoonAs(".sheet .button.danger");
  await kept.getByRole("button", { name: "Keep this one" }).tap();
  await stray();
  await expect(phone.button("Keep it, and discard the other")).toBeEnabled();
  expect((await daemon.get("/sessions")).sessions).toHaveLength(2);
  await phone.button("Keep it, and discard the other").tap();

  await phone.button("Ship").tap();
  await phone.button("Merge").tap();
  await expect(phone.sheet.getByRole("status")).toHaveText("Merged into main");
  expect(read(project, "a.txt")).toBe("good\n");
  expect((await daemon.get("/sessions")).sessions).toMatchObject([{ agent: "other", comparison: null }]);
});

test("equal agents are numbered, and the screen follows what is done elsewhere", async ({
  page,
  phone,
  daemon,
}) => {
  const { id, attempts } = await daemon.post("/comparisons", {
    cwd: daemon.work,
    prompt: "Hello",
    attempts: Array(3).fill({ agent: "script" }),
  });
  await phone.open();
  await expect(phone.link(/In a comparison/)).toHaveCount(3);
  await page.goto(`${daemon.url}/#/compare/${id}`);
  await expect(page.getByRole("heading", { level: 2 }).filter({ hasText: "script" })).toHaveText([
    "script (1)",
    "script (2)",
    "script (3)",
  ]);

  await daemon.request("DELETE", `/sessions/${attempts[2].session.id}`);
  await expect(phone.button("Keep this one")).toHaveCount(2);
  await daemon.request("DELETE", `/comparisons/${id}`);
  await expect(page.getByText("This comparison has ended")).toBeVisible();
});

test("an edit after a lost answer starts no second set of agents, and is kept", async ({
  page,
  phone,
  daemon,
}) => {
  await phone.open("/new");
  await page.getByRole("link", { name: /Compare/ }).tap();
  await page.getByLabel("Prompt").fill("First wording");
  await phone.button("shop").tap();
  await page.route("**/v1/comparisons", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await phone.button("Start 2 agents").tap();
  await expect(page.getByRole("alert")).toBeVisible();

  await page.getByLabel("Prompt").fill("Second wording");
  await phone.button("Start 2 agents").tap();
  await expect(phone.heading("Comparison")).toBeVisible();
  expect((await daemon.get("/sessions")).sessions).toHaveLength(2);
  await expect(page.getByText("without your later changes")).toBeVisible();
  await phone.link("Back").tap();
  await phone.link("New session").tap();
  await expect(page.getByLabel("Task (optional)")).toHaveValue("Second wording");
});
