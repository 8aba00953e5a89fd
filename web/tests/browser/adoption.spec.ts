import { scriptAgent } from "../support/daemon";
import { expect, test } from "../support/fixtures";
import { PlainAgent } from "../support/plainAgent";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

test("an agent's own session continues here after a warning, and only once", async ({
  page,
  phone,
  daemon,
}) => {
  daemon.configure(scriptAgent("script", "--caps", "list,load", "--own-cwd", daemon.work));
  await phone.open("/new");
  await phone.button("Continue existing").tap();
  await phone.button(/^Begun in a terminal/).tap();
  await expect(phone.sheet).toContainText("Close it in the agent's terminal first");
  expect((await daemon.get("/sessions")).sessions).toEqual([]);

  await phone.button(/Continue here$/).tap();
  await expect(phone.transcript.locator(".prompt")).toHaveText("Fix the tests");
  await expect(phone.messages).toHaveText("REPLAYED");
  await expect(phone.status).toHaveText("Idle");
  await expect(phone.button(/^Cancel/)).toHaveCount(0);
  await phone.send("Go on");
  await expect(phone.messages).toHaveText(["REPLAYED", "ok"]);

  const address = page.url();
  await page.goto(`${daemon.url}/#/new`);
  await phone.button("Continue existing").tap();
  await phone.button(/Already here/).tap();
  await expect(page).toHaveURL(address);
  await expect(phone.transcript.locator(".prompt")).toHaveText(["Fix the tests", "Go on"]);
  expect((await daemon.get("/sessions")).sessions).toMatchObject([{ cwd: daemon.work }]);
});

test("a conversation that is open on the computer is forked, or continued once it is closed", async ({
  page,
  phone,
  daemon,
}) => {
  const plain = new PlainAgent(daemon);
  await plain.open("--resume", "own-1");
  const choose = async () => {
    await phone.button("Continue existing").tap();
    await phone.button(/^own-1.*Open on the computer/).tap();
  };
  await phone.open("/new");
  await choose();
  await phone.button("Fork it").tap();
  await phone.send("In the fork");
  await expect(phone.messages).toHaveText(["Noted.", "ok"]);

  await page.goto(`${daemon.url}/#/new`);
  await choose();
  await phone.button("I closed it. Try again").tap();
  await expect(phone.sheet).toContainText("It is still open.");
  await plain.close();
  await phone.button("I closed it. Try again").tap();
  await expect(phone.transcript.locator(".prompt")).toHaveText(["marmalade"]);
});

test("a message to a released session is kept while its agent may have it, and follows its turns", async ({
  phone,
  daemon,
}) => {
  const plain = new PlainAgent(daemon);
  const session = await plain.adoptAndRelease();
  await plain.open();
  plain.talk("quince", "Added.");
  await phone.open(`/sessions/${session}`);
  await phone.send("From the phone");
  await expect(phone.transcript).toContainText("may be open on your computer");

  await phone.button("Continue or fork").tap();
  await phone.button("It's closed. Continue here").tap();
  await expect(phone.messages).toHaveText(["Noted.", "Added.", "ok"]);
  await expect(phone.transcript.locator(".prompt")).toHaveText(["marmalade", "quince", "From the phone"]);
  await plain.close();
});

test("an agent that can't list its sessions says so", async ({ phone }) => {
  await phone.open("/new");
  await phone.button("Continue existing").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText(/couldn't be listed.+/);
});

test("a released session stops, and shows the command that continues it", async ({ phone, daemon }) => {
  daemon.configure(`${scriptAgent("script")}resume = ["my-agent", "--resume", "{session}"]\n`);
  const session = await phone.openSession("Hello");
  await expect(phone.messages).toHaveText("ok");
  await phone.button("Session settings").tap();
  await phone.button("Continue in the terminal").tap();

  const run = (await daemon.events(session)).find((event) => event.type === "run_started");
  await phone.button(/^Copy/).tap();
  await expect.poll(() => phone.clipboard()).toContain(`my-agent --resume ${run?.agentSession}`);
  await daemon.reaches(session, "asleep");
});

test("a release with no known command says what to do instead", async ({ phone }) => {
  await phone.openSession("Hello");
  await expect(phone.messages).toHaveText("ok");
  await phone.button("Session settings").tap();
  await phone.button("Continue in the terminal").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("no command to resume it is known");
});
