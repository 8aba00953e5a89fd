import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, test } from "../support/fixtures";

test("on the computer a link pairs at once, and its code leaves the address", async ({
  page,
  phone,
  daemon,
}) => {
  await page.goto((await daemon.pairing()).url.replace("localhost", "127.0.0.1"));
  await expect(phone.button(/Try the demo/)).toBeVisible();
  expect(page.url()).not.toContain("pair=");

  await page.reload();
  await expect(phone.button(/Try the demo/)).toBeVisible();
});

test("at any other address a link pairs only on a tap", async ({ page, phone, daemon }) => {
  await daemon.kill("SIGTERM");
  await daemon.start("--public-url", daemon.url.replace("127.0.0.1", "computer.test"));
  await page.goto((await daemon.pairing()).url);

  await page.getByLabel("Name for this device").fill("Mina's phone");
  expect(page.url()).not.toContain("pair=");
  expect((await daemon.get("/devices")).devices).toEqual([]);

  await phone.button("Pair").tap();
  await expect(phone.button(/Try the demo/)).toBeVisible();
  expect((await daemon.get("/devices")).devices).toMatchObject([{ name: "Mina's phone" }]);
});

test("a paired app leaves a new code unspent", async ({ page, phone, daemon }) => {
  await phone.open();
  const { code } = await daemon.pairing();
  await page.goto("about:blank");
  await page.goto(`${daemon.url}/#pair=${code}`);
  await expect(phone.button(/Try the demo/)).toBeVisible();
  expect(await daemon.post("/pair", { code, name: "Another" })).toHaveProperty("token");
});

test("an app whose token is dead pairs again by a link", async ({ page, phone, daemon }) => {
  await phone.open();
  await page.goto("about:blank");
  const [old] = (await daemon.get("/devices")).devices;
  await daemon.request("DELETE", `/devices/${old.id}`);

  await page.goto(`${daemon.url}/#pair=${(await daemon.pairing()).code}`);
  await expect(phone.button(/Try the demo/)).toBeVisible();
});

test("a short code pairs however it is typed, and a wrong one says why not", async ({
  page,
  phone,
  daemon,
}) => {
  const { shortCode } = await daemon.pairing();
  await page.goto(daemon.url);
  await phone.pairByCode("2222-2222");
  await expect(page.getByRole("alert")).toContainText("wrong, used or expired");

  await phone.pairByCode(shortCode.toLowerCase().replace("-", " "));
  await expect(phone.button(/Try the demo/)).toBeVisible();
});

test("a used link falls back on typing a code", async ({ page, daemon }) => {
  const { code } = await daemon.pairing();
  await daemon.post("/pair", { code, name: "First" });
  await page.goto(`${daemon.url}/#pair=${code}`);
  await expect(page.getByRole("alert")).toContainText("wrong, used or expired");
  await expect(page.getByLabel("Pairing code")).toBeVisible();
});

test("no other site can frame the app", async ({ page, daemon }) => {
  const site = createServer((_, response) => {
    response.setHeader("Content-Type", "text/html").end(`<iframe src="${daemon.url}"></iframe>`);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  try {
    const refused = page.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
    await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
    await refused;
    await expect(page.frameLocator("iframe").getByText("Pair this device")).toHaveCount(0);
  } finally {
    site.close().closeAllConnections();
  }
});
