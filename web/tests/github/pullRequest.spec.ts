import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { en as wordsEn } from "../../src/features/pullRequest/i18n/en";
import { ko as wordsKo } from "../../src/features/pullRequest/i18n/ko";
import { en } from "../../src/ui/i18n/en";
import { ko } from "../../src/ui/i18n/ko";
import { long } from "../browser/everyScreen/awkward";
import { Inspector } from "../browser/everyScreen/inspector";
import { PYTHON, REPOSITORY } from "../support/daemon";
import { test as base, expect } from "../support/fixtures";
import { which } from "../support/which";

type GitHub = { session: string; set(state: object): Promise<void> };

/** A session whose pull request is open on `testkit/mock_github.py`, which the real `gh` talks to. */
const test = base.extend<{ github: GitHub }>({
  github: async ({ daemon, project }, use) => {
    const gh = process.env.TEST_GH || which("gh");
    if (!gh) throw new Error("This test needs `gh`, which is not on the PATH.");
    const mock = spawn(PYTHON, [join(REPOSITORY, "testkit/mock_github.py"), daemon.root, gh], {
      env: daemon.env,
    });
    await once(mock.stdout, "data");
    const inMock = (name: string) => join(daemon.root, "github", name);
    project.init({ "a.txt": "one\n" });
    project.git("config", "user.name", "Me");
    project.git("config", "user.email", "me@example.com");
    project.git("config", "core.sshCommand", inMock("ssh"));
    project.git("config", "ssh.variant", "simple");
    project.git("clone", "--quiet", "--bare", ".", inMock("acme/app.git"));
    project.git("remote", "add", "origin", "git@github.test:acme/app.git");
    const { id, cwd } = await daemon.post("/sessions", { agent: "script", cwd: daemon.work, worktree: true });
    await daemon.reaches(id, "idle");
    writeFileSync(join(cwd, "a.txt"), "two\n");
    const shipping = { action: "pull_request", base: "main", message: "Round the cart's total" };
    expect((await daemon.post(`/sessions/${id}/ship`, shipping)).failure).toBeNull();

    async function set(state: object) {
      writeFileSync(inMock("draft"), JSON.stringify(state));
      renameSync(inMock("draft"), inMock("state.json"));
      // This stands in for the next poll. It fails if the mock has been told to.
      await daemon.get(`/sessions/${id}/pull-request`).catch(() => {});
    }
    await use({ session: id, set });
    mock.stdin.end();
    await once(mock, "exit");
  },
});

const job = (databaseId: number, name: string, conclusion: string | null) => ({
  __typename: "CheckRun",
  ...{ databaseId, name, conclusion, detailsUrl: `https://github.test/job/${databaseId}` },
  checkSuite: { workflowRun: { databaseId: 1, event: "pull_request", workflow: { name: "CI" } } },
});

const COMMENT = "Use <b>cents</b> here. <!-- hidden on GitHub -->";
const RED = {
  checks: [job(1, "lint", "SUCCESS"), job(2, long("slow"), null), job(3, "test", "FAILURE")],
  logs: { 3: `${"ok\n".repeat(40)}expected 10.30, got 10.299\n##[error]Exit code 1.\nCleaning up\n` },
  threads: [
    {
      ...{ isResolved: false, isOutdated: true, path: "src/cart/total.ts", line: 12 },
      comments: [
        {
          ...{ author: { __typename: "User", login: "mina" }, authorAssociation: "NONE" },
          ...{ viewerDidAuthor: false, isMinimized: false, publishedAt: "2026-01-01T00:00:00Z" },
          ...{ url: "https://github.test/comment", body: COMMENT },
        },
      ],
    },
  ],
};

for (const { t, words, ...look } of [
  { t: en, words: wordsEn, locale: "en-US", colorScheme: "light" },
  { t: ko, words: wordsKo, locale: "ko-KR", colorScheme: "dark" },
] as const) {
  test.describe(`in ${look.locale}`, () => {
    test.use({ ...look, viewport: { width: 320, height: 640 }, reducedMotion: "reduce" });
    test.slow();

    test("a pull request goes from red to merged", async ({ page, phone, daemon, github }) => {
      const app = new Inspector(page, t, daemon.url);
      await phone.open(`/sessions/${github.session}`);
      await github.set(RED);
      await app.check("the line", words.blocker.checks_failed);
      await app.open(new RegExp(words.name(1)), COMMENT);
      await expect(app.button(words.merge)).toHaveCount(0);
      await app.open(words.log, "expected 10.30");

      for (const [index, part] of ["got 10.299", COMMENT].entries()) {
        await app.press(words.send);
        await expect(phone.sheet.getByRole("button", { name: words.sent })).toHaveCount(index + 1);
        const prompts = (await daemon.events(github.session)).filter((event) => event.type === "prompt");
        expect(prompts[index]?.text).toContain(part);
      }

      await app.close();
      await github.set({ fail: 502 });
      await app.open(new RegExp(words.name(1)), words.failures.gh_failed);
      await github.set({ checks: [job(4, "test", "SUCCESS")] });
      await app.open(words.close, words.willClose);
      await app.press(t.back);
      await app.open(words.merge, words.method.squash);

      // A push during the confirmation is not merged.
      await github.set({ pull: { headRefOid: "0".repeat(40) } });
      await expect(phone.sheet.getByText("0000000")).toBeVisible();
      await app.open(words.confirmMerge, words.failures.conflict);
      await github.set({});
      await expect(phone.sheet.getByText("0000000")).toHaveCount(0);
      await app.press(words.merge);
      await app.open(words.confirmMerge, words.mergedDetail("main"));
    });
  });
}

test("the Ship sheet updates a pull request, and cleans up once that is merged", async ({
  page,
  phone,
  daemon,
  github,
}) => {
  const { cwd } = await daemon.get(`/sessions/${github.session}`);
  writeFileSync(join(cwd, "a.txt"), "three\n");
  await github.set({ checks: [job(1, "test", "SUCCESS")] });
  await phone.open(`/sessions/${github.session}`);
  await phone.button("Ship").tap();
  await phone.button("Update the pull request").tap();
  await expect(phone.sheet).toContainText("Pushed to its pull request");
  await phone.button(wordsEn.merge).tap();
  await phone.button(wordsEn.confirmMerge).tap();

  await phone.button("Clean up").tap();
  await expect(page).toHaveURL(/#\/$/);
  expect(await daemon.get(`/sessions/${github.session}`)).toMatchObject({ archived: true, worktree: null });
});
