import { devices, type Page } from "@playwright/test";
import encodeQR from "qr";
import { expect } from "../support/fixtures";
import { test } from "../support/pushService";

test.use({ userAgent: devices["iPhone 15"].userAgent, serviceWorkers: "allow" });

/** Points the camera at a QR code. */
const film = (page: Page, rows: boolean[][]) =>
  page.evaluate((rows) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 480, height: 480 });
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    setInterval(() => {
      context.fillStyle = "white";
      context.fillRect(0, 0, 480, 480);
      context.fillStyle = "black";
      for (const [y, row] of rows.entries())
        for (const [x, dark] of row.entries()) if (dark) context.fillRect(40 + 6 * x, 40 + 6 * y, 6, 6);
    }, 100);
    navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
  }, rows);

test("the manifest and its icons are what iOS and Android install from", async ({ page, daemon }) => {
  await page.goto(daemon.url);
  const { errors, data } = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
  expect(errors).toEqual([]);
  const { display, icons } = JSON.parse(data ?? "");
  expect(display).toBe("standalone");
  expect(icons).toContainEqual(expect.objectContaining({ purpose: "maskable" }));

  const apple = {
    src: await page.locator("link[rel=apple-touch-icon]").getAttribute("href"),
    sizes: "180x180",
  };
  for (const { src, sizes } of [...icons, apple]) {
    const response = await page.request.get(daemon.url + src);
    const png = await response.body();
    expect(response.headers()["content-type"]).toBe("image/png");
    expect(`${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`).toBe(sizes);
  }
});

test("Safari leaves the code for the installed app, which scans it and offers notifications", async ({
  page,
  phone,
  daemon,
}) => {
  const url = `${daemon.url}/#pair=${(await daemon.pairing()).code}`;
  await page.goto(url);
  await expect(phone.heading("Install Longleash")).toBeVisible();
  await expect(page.getByText("Your code is still unused")).toBeVisible();

  await page.addInitScript(() => Object.assign(navigator, { standalone: true }));
  await page.reload();
  await film(page, encodeQR(url, "raw"));
  await phone.button("Scan the QR code").tap();
  await expect(page.getByText("will be able to watch and control")).toBeVisible();
  expect((await daemon.get("/devices")).devices).toEqual([]);
  await phone.button("Pair").tap();

  await phone.button("Turn on notifications").tap();
  await expect(page.getByRole("region", { name: "Setup" })).toHaveCount(0);
  await phone.link("Settings").tap();
  await expect(page.getByRole("switch", { name: "Notify this device" })).toBeChecked();
  await expect(phone.button("Send a test")).toBeEnabled();

  await phone.link("Add a computer").tap();
  await film(page, encodeQR(`${daemon.url}/#pair=${(await daemon.pairing()).code}`, "raw"));
  await phone.button("Scan the QR code").tap();
  await expect(phone.sheet.getByRole("status")).toContainText("which is already added");
});

test("an address that isn't trusted says what install and push need", async ({ page, phone, daemon }) => {
  await daemon.kill("SIGTERM");
  await daemon.start("--public-url", daemon.url.replace("127.0.0.1", "computer.test"));
  await page.goto((await daemon.pairing()).url);
  await phone.button("Pair").tap();
  await expect(page.getByRole("region", { name: "Setup" })).toContainText("longleash remote");
  await phone.link(/^Add a phone/).tap();
  await expect(page.getByText("can't install the app or get notifications")).toBeVisible();
});

test("Add a phone labels a temporary address, and shows a tunnel's problem", async ({
  page,
  phone,
  daemon,
}) => {
  const amend = (path: string, fields: object) =>
    page.route(path, async (route) =>
      route.fulfill({ json: { ...(await (await route.fetch()).json()), ...fields } }),
    );
  await amend("**/v1/pairings", { temporary: true, qr: ["1"] });
  const tunnel = { kind: "cloudflare", url: null, problem: "cloudflared exited." };
  const info = { ...(await daemon.get("/daemon")), tunnel };
  await page.route("**/v1/daemon", (route) => route.fulfill({ json: info }));
  await page.goto(`${daemon.url}/#pair=${(await daemon.pairing()).code}`);
  await phone.button("Continue in the browser").tap();
  await phone.button("Pair").tap();
  await phone.link(/^Add a phone/).tap();
  await expect(page.getByText("For trying out only")).toBeVisible();
  await expect(page.getByText("cloudflared exited.")).toBeVisible();
});
