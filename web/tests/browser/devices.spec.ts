import type { Route } from "@playwright/test";
import { expect, test } from "../support/fixtures";

test("one device revokes another", async ({ page, phone, daemon }) => {
  await daemon.post("/pair", { code: (await daemon.pairing()).code, name: "Lost phone" });
  await phone.open();
  await phone.openSetting("Devices");
  await expect(page.getByRole("listitem")).toHaveCount(2);

  await page.getByRole("listitem").filter({ hasText: "Lost phone" }).getByText("Revoke").tap();
  await page
    .getByRole("dialog", { name: "Revoke Lost phone?" })
    .getByRole("button", { name: "Revoke" })
    .tap();
  await expect(page.getByRole("listitem")).toHaveText([/This device/]);
  expect((await daemon.get("/devices")).devices).toHaveLength(1);
});

test("two phones of one name show when each was paired, and one is renamed", async ({
  page,
  phone,
  daemon,
}) => {
  for (const _ of [1, 2])
    await daemon.post("/pair", { code: (await daemon.pairing()).code, name: "Android" });
  await phone.open("/devices");
  const [{ id, createdAt }] = (await daemon.get("/devices")).devices;
  const rows = page.getByRole("listitem");
  const paired = new Date(createdAt).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  await expect(rows.first()).toContainText(`Paired ${paired}`);

  await phone.button("Rename Android").last().tap();
  await page.getByLabel("Name", { exact: true }).fill("x".repeat(500));
  await phone.button("Save").tap();
  await expect(phone.sheet.getByRole("alert")).toContainText("one line of 1 to");
  await page.getByLabel("Name", { exact: true }).fill("<b>업무용</b>");
  await phone.button("Save").tap();
  await expect(rows.locator("strong")).toHaveText(["Android", "<b>업무용</b>", /Chrome/]);

  await daemon.cli("devices", "rename", id, "Old Pixel");
  await expect(rows.first()).toContainText("Old Pixel");
});

test("revoking a device takes what it made, but for what is unticked", async ({ page, phone, daemon }) => {
  const pair = async (name: string, code: string) => (await daemon.post("/pair", { code, name })).token;
  const lost = await pair("Lost laptop", (await daemon.pairing()).code);
  const asLost = async (path: string, data = {}) => {
    const headers = { authorization: `Bearer ${lost}` };
    return (await page.request.post(`${daemon.url}/v1${path}`, { headers, data })).json();
  };
  await pair("Stranger", (await asLost("/pairings")).code);
  await asLost("/tokens", { scope: "view", name: "Dashboard" });
  await page.goto(daemon.url);
  await phone.pairByCode((await asLost("/pairings")).shortCode);
  await phone.openSetting("Devices");

  await page
    .getByRole("listitem")
    .filter({ hasText: /^Lost laptop/ })
    .getByRole("button", { name: "Revoke" })
    .tap();
  await expect(phone.sheet.getByRole("checkbox", { name: /^Stranger.*Added by Lost laptop/ })).toBeChecked();
  await expect(phone.sheet.getByRole("checkbox", { name: /This device/ })).not.toBeChecked();
  await phone.sheet.getByRole("checkbox", { name: /^Dashboard/ }).uncheck();
  await phone.sheet.getByRole("button", { name: "Revoke" }).tap();
  await expect(page.getByRole("listitem")).toHaveText([/^Dashboard/, /This device/]);
});

test("a revoked app says so, and what it had not sent outlasts pairing again", async ({
  page,
  phone,
  daemon,
}) => {
  const revoke = async () => daemon.cli("devices", "revoke", (await daemon.get("/devices")).devices[0].id);
  const notice = page.getByRole("region", { name: /access to .* was revoked/ });
  const session = await phone.openSession("Hello");
  await expect(phone.messages).toHaveText("ok");
  await revoke();
  await expect(notice).toContainText("It takes a new code");
  await phone.pairByCode((await daemon.pairing()).shortCode);
  await expect(phone.messages).toHaveText("ok");

  // This time it is the prompt itself that meets the dead token.
  const held = new Promise<Route>((resolve) => page.route("**/prompts", resolve, { times: 1 }));
  await phone.send("Unsent");
  await phone.field.fill("Half a thought");
  await (await held).fulfill({ status: 401, json: { error: { code: "unauthorized", message: "" } } });
  await revoke();
  await expect(phone.heading("Pair this device")).toBeVisible();
  await page.reload();
  await expect(notice).toContainText(/Unsent\s+Half a thought/);

  await phone.pairByCode((await daemon.pairing()).shortCode);
  await expect(phone.field).toHaveValue("Half a thought");
  // Whoever held the revoked phone may have written the message, so it waits for a tap.
  await expect(page.getByRole("alert")).toContainText("before this device was paired again");
  await page.reload();
  await expect(phone.status).toHaveText("Idle");
  expect(await daemon.prompts(session)).toHaveLength(1);
  await phone.button("Send it now").tap();
  await expect(phone.messages).toHaveText(["ok", "ok"]);
  expect((await daemon.prompts(session)).map(({ text }) => text)).toEqual(["Hello", "Unsent"]);
  await phone.link("Back").tap();
  await expect(notice).toHaveCount(0);
});

test("adding a phone offers the local network before any QR code", async ({ page, phone, daemon }) => {
  await phone.open();
  await page.getByRole("link", { name: /Add a phone/ }).tap();
  const qr = page.getByRole("img", { name: "Pairing QR code" });
  await expect(phone.heading("A phone can't reach this computer yet")).toBeVisible();
  await expect(qr).toHaveCount(0);

  // The computer that runs this test may or may not be on a private network, so the test says which.
  let network: object = { reach: "computer", qr: null };
  await page.route("**/v1/pairings", async (route) =>
    route.fulfill({ json: { ...(await (await route.fetch()).json()), ...network } }),
  );
  await phone.button("Turn on local network").tap();
  await expect(page.getByText("has no private address")).toBeVisible();

  network = { reach: "network", qr: ["1"] };
  await phone.button("Try again").tap();
  await expect(qr).toBeVisible();
  await expect(page.getByText("Works only on this network")).toBeVisible();
  await expect(page.getByText((await daemon.pairing()).fingerprint ?? "a fingerprint")).toBeVisible();
});

test("the code on the screen pairs a phone, and the screen says so", async ({ page, phone, daemon }) => {
  await daemon.kill("SIGTERM");
  await daemon.start("--public-url", "https://computer.test");
  await phone.open("/devices/add");
  await expect(page.getByText("Works away from home")).toBeVisible();

  await daemon.post("/pair", { code: await page.locator(".short-code").innerText(), name: "New phone" });
  await expect(page.getByText("New phone is paired.")).toBeVisible();
  await expect(page.getByRole("listitem").filter({ hasText: "New phone" })).toBeVisible();
});

test("an expired code is taken off the screen", async ({ page, phone, daemon }) => {
  await daemon.kill("SIGTERM");
  await daemon.start("--public-url", "https://computer.test");
  await phone.open("/devices/add");
  await expect(page.getByText(/Expires in \d+:\d\d/)).toBeVisible();

  await page.clock.setFixedTime(Date.now() + 3_600_000);
  await expect(phone.button("Make a new code")).toBeVisible();
  await expect(page.locator(".short-code")).toHaveCount(0);
});

test("Devices shows a relay's problem, and a renewal that fails", async ({ page, phone, daemon }) => {
  const certificate = { expiresAt: "2099-03-14T12:00:00", caa: null, problem: "Too many certificates." };
  const tunnel = { kind: "relay", url: null, problem: "The invitation is wrong.", certificate };
  const info = { ...(await daemon.get("/daemon")), tunnel };
  await page.route("**/v1/daemon", (route) => route.fulfill({ json: info }));
  await phone.open();
  await phone.openSetting("Devices");
  await expect(page.locator(".callout")).toHaveText([
    /relay's address doesn't work.*The invitation is wrong/,
    /couldn't be renewed.*after Mar 14.*Too many certificates/,
  ]);
});
