import { readdirSync, readFileSync } from "node:fs";
import { BINARY, scriptAgent } from "../../support/daemon";
import { expect, html } from "../../support/widget";
import { test } from "./vite";

test("a hot update passes through the proxy, and the panel lives on", async ({
  page,
  widget,
  vite,
  devProxy,
}) => {
  const { url } = await devProxy(`http://localhost:${await vite.start()}`);
  // Vite dials its own port if the proxy fails it, so it matters which socket brings the update.
  const arrivals: string[] = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => {
      const type = String(payload).match(/^\{"type":"(connected|update)"/)?.[1];
      if (type && socket.url().includes("?token=")) arrivals.push(`${type} ${new URL(socket.url()).host}`);
    }),
  );
  await page.goto(url);
  await widget.open();
  await widget.field.fill("Make it green");
  await expect.poll(() => arrivals).toHaveLength(1);
  let reloads = 0;
  page.on("framenavigated", () => reloads++);

  vite.setHeading("Sale");
  await expect(page.getByRole("heading")).toHaveText("Sale");
  const { host } = new URL(url);
  expect([...new Set(arrivals)]).toEqual([`connected ${host}`, `update ${host}`]);
  await expect(widget.field).toHaveValue("Make it green");
  expect(reloads).toBe(0);
});

test("while the dev server is down a page says so, and it gives way by itself", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  devServer.serve("/cart", html("<h1>Cart</h1>"));
  await devServer.stop();
  const { url } = await devProxy(devServer.url);
  const answer = await page.goto(`${url}/cart?step=2`);
  expect(answer?.status()).toBe(502);
  await expect(page.locator("body")).toContainText(new URL(devServer.url).host);

  await devServer.start();
  await expect(page.getByRole("heading")).toHaveText("Cart");
  await expect(page).toHaveURL(`${url}/cart?step=2`);
  await expect(widget.launcher).toBeVisible();
});

test("the Vite plugin adds the widget under any name of the server, and nothing to a build", async ({
  page,
  widget,
  vite,
  daemon,
}) => {
  await vite.addPlugin({ binary: BINARY, agent: "script" });
  const port = await vite.start();
  for (const name of ["127.0.0.1", "localhost"]) {
    await page.goto(`http://${name}:${port}`);
    await expect(page.getByRole("heading")).toHaveText("Shop");
    await widget.open();
  }
  await widget.send("Hello");
  const [session] = (await daemon.get("/sessions")).sessions;
  expect(session).toMatchObject({ agent: "script", cwd: daemon.work });

  await vite.build();
  const built = readdirSync(vite.project.path("dist"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.includes("."))
    .map((name) => readFileSync(vite.project.path(`dist/${name}`), "utf8"))
    .join();
  expect(built).toContain("textContent");
  expect(built).not.toMatch(/longleash|widget|localhost/i);

  const warnings = [
    [{}, "`longleash` was not found. Install Longleash"],
    [{ binary: BINARY, agent: "no such; agent" }, "no such; agent"],
  ] as const;
  for (const [options, warning] of warnings) {
    await vite.stop();
    vite.configure(options);
    await page.goto(`http://localhost:${await vite.start()}`);
    await expect(page.getByRole("heading")).toHaveText("Shop");
    await expect.poll(() => vite.log).toContain("The page is served without the widget");
    expect(vite.log).toContain(warning);
  }
});

test("the Vite plugin starts the daemon if none is running", async ({ page, widget, vite, daemon }) => {
  await vite.addPlugin({ binary: BINARY, agent: "script" });
  await daemon.kill("SIGTERM");
  daemon.configure(`[server]\nlisten = "127.0.0.1:0"\n${scriptAgent("script")}`);
  try {
    await page.goto(`http://localhost:${await vite.start()}`);
    await widget.open();
  } finally {
    await vite.stop();
    await daemon.cli("shutdown");
  }
});
