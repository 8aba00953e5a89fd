import { expect, test } from "../support/fixtures";
import { ask, say, script, shell } from "../support/script";
import { stored } from "../support/stored";

// Both daemons run on one machine, so the app numbers the second.
const SECOND = /\(2\)/;

test("two computers share one inbox and one list, and an offline one holds nothing up", async ({
  page,
  phone,
  daemon,
  second,
}) => {
  await daemon.session(script("Near", ask(shell("make near"))));
  await second.session(script("Far", ask(shell("make far"))));
  await phone.open();
  await phone.addComputer(second);
  await expect(phone.heading("2 waiting")).toBeVisible();
  const card = (command: string) => page.locator(".approval-card", { hasText: command });
  await expect(card("make far")).toContainText(SECOND);
  await expect(card("make near")).not.toContainText(SECOND);

  await second.post("/policy/rules", { action: "allow", kind: "execute", command: "ls" });
  await expect(phone.announcement).toContainText(SECOND);
  await phone.announcement.getByRole("link").tap();
  await expect(page.getByRole("main")).toContainText("ls");
  await expect(page.locator(".bar-title")).toContainText(SECOND);

  await page.goto(`${daemon.url}/#/`);
  await card("make far").tap();
  await phone.button("Allow").tap();
  await expect(phone.messages).toHaveText("[allow_once]");

  await second.kill("SIGKILL");
  await page.goto(`${daemon.url}/#/`);
  await page.reload();
  await expect(phone.link(/^Far/)).toContainText("Offline");
  await expect(page.locator(".cut-off")).toHaveCount(0);
  await card("make near").tap();
  await phone.button("Allow").tap();
  await expect(phone.messages).toHaveText("[allow_once]");
});

test("a new session starts on the computer that is picked", async ({ page, phone, daemon, second }) => {
  await phone.open();
  await phone.addComputer(second);
  await phone.link("New session").tap();
  await page.getByRole("radio", { name: SECOND }).tap();
  await expect(page.getByLabel("Folder path")).toHaveValue(second.root);
  await phone.button("Start session").tap();
  await phone.send("Hello");
  await expect(phone.messages).toHaveText("ok");
  expect((await second.get("/sessions")).sessions).toHaveLength(1);
  expect((await daemon.get("/sessions")).sessions).toEqual([]);
});

test("a task goes to the computer that it was started on, although another is picked meanwhile", async ({
  page,
  phone,
  second,
}) => {
  await phone.open();
  await phone.addComputer(second);
  await phone.link("New session").tap();
  await page.getByRole("radio", { name: SECOND }).tap();
  await expect(page.getByLabel("Folder path")).toHaveValue(second.root);
  await page.getByLabel("Task (optional)").fill("Hello");
  await page.route(`${second.url}/v1/sessions`, async (route) => {
    if (route.request().method() === "POST") {
      await page.locator("[name=computer]").first().tap();
      await expect(page.getByLabel("Folder path")).not.toHaveValue(second.root);
    }
    await route.continue();
  });
  await phone.button("Start session").tap();
  await expect(phone.messages).toHaveText("ok");
  expect((await second.get("/sessions")).sessions).toMatchObject([{ title: "Hello" }]);
});

test("a computer is added only with its consent and a tap, and the page can reach no other", async ({
  page,
  phone,
  daemon,
  second,
}) => {
  await phone.open("/computers/add");
  await expect(page.getByText(`longleash pair --app ${daemon.url}`)).toBeVisible();
  const policy = page.locator("meta[http-equiv=Content-Security-Policy]");
  const sources = (...urls: string[]) =>
    `connect-src 'self' ${urls.map((url) => `${url} ${url.replace("http", "ws")}`).join(" ")}`;
  await expect(policy).toHaveAttribute("content", sources(daemon.url));

  const type = async (address: string, code: string) => {
    await page.getByLabel("Address").fill(address);
    await page.getByLabel("Pairing code").fill(code);
    await phone.button("Add computer").tap();
  };
  await type("http://computer.test", "2222-2222");
  await expect(page.getByRole("alert")).toContainText("must be an https address");
  await type(second.url, (await second.pairing()).shortCode);
  await expect(page.getByRole("alert")).toContainText("hasn't agreed to this app");

  const { url, shortCode } = await second.pairingFor(daemon.url);
  await page.goto(url);
  await expect(phone.heading("Add this computer?")).toBeVisible();
  expect(page.url()).not.toContain("code=");
  await page.reload();
  await type(second.url, shortCode);
  await expect(phone.heading("Nothing needs you")).toBeVisible();
  await expect(policy).toHaveAttribute("content", sources(daemon.url, second.url));
});

for (const how of ["forgotten", "revoked", "revoked while the app is closed"]) {
  test(`nothing is kept unasked of a computer that is ${how}`, async ({ page, phone, daemon, second }) => {
    await second.session(script("Far", say("A secret")));
    await phone.open();
    await phone.addComputer(second);
    await phone.link(/^Far/).tap();
    await phone.field.fill("A secret draft");
    await expect.poll(() => stored(page)).toContain('"A secret"');
    const [{ id }] = (await second.get("/devices")).devices;

    await page.goto(how.includes("closed") ? "about:blank" : `${daemon.url}/#/settings`);
    if (how === "forgotten") {
      await page.getByRole("region", { name: SECOND }).getByRole("button", { name: "Forget" }).tap();
      await phone.sheet.getByRole("button", { name: "Forget" }).tap();
    } else {
      await second.request("DELETE", `/devices/${id}`);
      await page.goto(`${daemon.url}/#/`);
      const notice = page.getByRole("region", { name: /access to .* was revoked/ });
      await expect(notice).toContainText("A secret draft");
      await expect.poll(() => stored(page)).not.toContain('"A secret"');
      await phone.button("Discard").tap();
      await phone.button("Yes, discard it").tap();
      await phone.link("Settings").tap();
    }
    await expect(phone.link("Rules")).toHaveCount(1);
    await expect.poll(() => stored(page)).not.toMatch(new RegExp(`secret|${id}`));
    await expect.poll(async () => (await second.get("/devices")).devices).toEqual([]);
  });
}

for (const wasRevoked of [false, true])
  test(`pairing a computer again ${wasRevoked ? "after a revocation " : ""}keeps what was written for it`, async ({
    page,
    phone,
    second,
  }) => {
    const session = await second.session(script("Far", say("Ready")));
    await phone.open();
    await phone.addComputer(second);
    await phone.link(/^Far/).tap();
    await page.route("**/prompts", (route) => route.abort());
    await phone.send("Unsent");
    await phone.field.fill("Half a thought");
    if (wasRevoked) {
      await second.cli("devices", "revoke", (await second.get("/devices")).devices[0].id);
      await expect(phone.link("Pair again")).toBeVisible();
      await page.reload();
      await expect(page.getByRole("region", { name: /was revoked/ })).toContainText(
        /Unsent\s+Half a thought/,
      );
    }

    await phone.addComputer(second);
    await page.unroute("**/prompts");
    await phone.link(/^Far/).tap();
    await expect(phone.field).toHaveValue("Half a thought");
    if (wasRevoked) await phone.button("Send it now").tap();
    await expect(phone.messages).toHaveText(["Ready", "ok"]);
    expect((await second.prompts(session))[1]?.text).toBe("Unsent");
    await expect.poll(async () => (await second.get("/devices")).devices).toHaveLength(1);
  });
