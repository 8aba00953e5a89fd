import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Daemon, scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { ask, fail, hang, quota, reachLimit, type Step, say, script, shell } from "../support/script";
import { RESET, RESET_IN_SEOUL } from "../support/times";

test.use({ timezoneId: "Asia/Seoul" });

/** Starts a session whose first turn takes these steps. They are in a file, because a resume repeats the prompt. */
async function onlyAtFirst(daemon: Daemon, title: string, ...steps: Step[]) {
  const file = join(daemon.root, "steps.json");
  writeFileSync(file, JSON.stringify(steps));
  daemon.configure(scriptAgent("script", "--caps", "resume", "--script", file));
  const session = await daemon.session(title);
  await daemon.logs(session, ({ type }) => type === "update");
  writeFileSync(file, JSON.stringify([say("ok")]));
  return session;
}

test("a turn that was lost needs the user, and one tap on Home resumes it and its queue", async ({
  page,
  phone,
  daemon,
}) => {
  const session = await onlyAtFirst(daemon, "Long job", say("Begun"), hang);
  await daemon.prompt(session, script("Then commit", say("Committed")));
  await daemon.kill("SIGTERM");
  await daemon.start();

  await phone.open();
  await expect(phone.heading("1 needs you")).toBeVisible();
  await expect(page).toHaveTitle("(1) Longleash");
  await expect(phone.offer("Interrupted")).toContainText(/shut down.*Long job/);
  await phone.button("Resume").tap();
  await expect(phone.heading("Nothing needs you")).toBeVisible();
  await expect(page).toHaveTitle("Longleash");

  await phone.link(/^Long job/).tap();
  await expect(phone.messages).toHaveText(["Begun", "ok", "Committed"]);
  await expect(phone.transcript).toContainText(/Interrupted.*Go on from where you stopped/);
});

test("a failed session counts beside approvals, on the badge too, and is resumed from inside", async ({
  page,
  phone,
  daemon,
}) => {
  const badge: number[] = [];
  await page.exposeFunction("showBadge", (count: number) => badge.push(count));
  await page.addInitScript("navigator.setAppBadge = showBadge");
  await onlyAtFirst(daemon, "Build", say("Building"), fail("Overloaded"));
  await daemon.session(script("Release", ask(shell("git push"))));
  await phone.openSession("Hello");
  await expect.poll(() => badge.at(-1)).toBe(2);
  await phone.link("Back, 2 need you").tap();

  await phone.offer("Failed").getByRole("link").tap();
  await expect(phone.link("Back, 1 waiting")).toBeVisible();
  await phone.button("Resume").tap();
  await expect(phone.messages).toHaveText(["Building", "ok"]);
  await expect(phone.offer("Failed")).toHaveCount(0);
  await expect.poll(() => badge.at(-1)).toBe(1);
});

test("an offer can be dismissed for good, and a double tap spares the next one", async ({
  page,
  phone,
  daemon,
}) => {
  for (const title of ["One", "Two"]) await daemon.session(script(title, say("Begun"), fail("Overloaded")));
  await phone.open();
  await expect(phone.offer("Failed")).toHaveCount(2);
  const wasTapped = await phone.tapAsSoonAs("h1 + .resume-offer:last-child", ".resume-offer .icon-button");
  await phone.button("Dismiss").first().tap();
  await wasTapped();
  await expect(phone.button("Dismiss")).toBeEnabled();
  await page.reload();
  await expect(phone.heading("1 needs you")).toBeVisible();
});

test("a session that is older than the first page still needs the user", async ({ phone, daemon }) => {
  const old = await daemon.session(script("Old", say("Begun"), fail("Overloaded")));
  await daemon.logs(old, ({ type }) => type === "turn_ended");
  daemon.configure('[agents.absent]\ncommand = "no-such-program"\n');
  for (let count = 0; count < 30; count++) {
    const session = await daemon.session(undefined, "absent");
    await daemon.reaches(session, "failed");
    await daemon.request("DELETE", `/sessions/${session}/attention`);
  }
  await phone.open();
  await expect(phone.offer("Failed")).toContainText("Old");
});

test("at a usage limit, one tap continues when it resets", async ({ page, phone, daemon }) => {
  const session = await daemon.session(script("Migrate", ...reachLimit(RESET)));
  await phone.open();
  await expect(phone.offer("Stopped at a usage limit")).toContainText(`resets at ${RESET_IN_SEOUL.en}`);
  await phone.button(`Continue at ${RESET_IN_SEOUL.en}`).tap();
  await expect(phone.heading("Nothing needs you")).toBeVisible();
  const [queued] = await daemon.queue(session);
  expect(new Date(`${queued?.notBefore}`)).toEqual(RESET);

  await page.getByRole("region", { name: "Recent" }).getByText(`Scheduled for ${RESET_IN_SEOUL.en}`).tap();
  await expect(phone.transcript).toContainText(`Stopped at a usage limit (reset: ${RESET_IN_SEOUL.en})`);
  await expect(phone.queue).toContainText("1 scheduled");
});

test("a limit with no known reset offers Resume", async ({ phone, daemon }) => {
  const session = await onlyAtFirst(daemon, "Migrate", ...reachLimit());
  await phone.open(`/sessions/${session}`);
  await expect(phone.offer("Stopped at a usage limit")).toContainText("didn't say when");
  await phone.button("Resume").tap();
  await expect(phone.messages).toHaveText(["Begun", "ok"]);
});

test("the plan's usage shows in settings, by the composer when high, and nowhere once it has reset", async ({
  page,
  phone,
  daemon,
}) => {
  await page.clock.install();
  const session = await phone.openSession(script("One", quota("seven_day", 0.4, RESET), say("Done")));
  await phone.button("Session settings").tap();
  await expect(phone.sheet).toContainText(`Weekly limit40% used · resets ${RESET_IN_SEOUL.en}`);
  await phone.button("Close").tap();
  await expect(page.getByText("Weekly limit")).toHaveCount(0);

  await daemon.prompt(session, script("Two", quota("seven_day", 0.92, RESET), say("Done")));
  await expect(page.getByText("Weekly limit: 92% used")).toBeVisible();
  await page.clock.fastForward(RESET.getTime() - Date.now() + 60_000);
  await expect(page.getByText("Weekly limit")).toHaveCount(0);
  await phone.button("Session settings").tap();
  await expect(phone.sheet).toContainText("Folder");
  await expect(phone.sheet).not.toContainText("Weekly limit");
});

test("once the limit has reset, the offer is to resume now", async ({ page, phone, daemon }) => {
  await page.clock.install();
  const session = await onlyAtFirst(daemon, "Migrate", ...reachLimit(RESET));
  await phone.open(`/sessions/${session}`);
  await expect(phone.button(/^Continue at/)).toBeVisible();
  await page.clock.fastForward(RESET.getTime() - Date.now() + 60_000);
  await expect(phone.offer("Stopped at a usage limit")).toContainText("The limit has reset");
  await phone.button("Resume").tap();
  await expect(phone.messages).toHaveText(["Begun", "ok"]);
});
