import { ask, script, shell } from "../../support/script";
import { expect, html, test } from "../../support/widget";

test("until it is opened, the widget is one script of under 10 KB that leaves no trace in the app", async ({
  page,
  widget,
  devServer,
  devProxy,
  daemon,
}) => {
  const tag = await daemon.cli("widget", "add", devServer.url, "--agent", "script", "--cwd", daemon.work);
  const app = html(`<h1>Shop</h1><iframe src="/inner"></iframe>`);
  devServer.serve("/", app);
  devServer.serve("/inner", html("<h1>Inner</h1>", tag));
  devServer.serve("/twice", html("<h1>Shop</h1>", tag));
  const { url } = await devProxy(devServer.url);

  const sizes: Promise<number>[] = [];
  page.on("requestfinished", (request) => {
    if (request.frame() !== page.mainFrame() || new URL(request.url()).origin === url) return;
    sizes.push(request.sizes().then((size) => size.responseHeadersSize + size.responseBodySize));
  });
  await page.goto(url);
  await expect(widget.launcher).toBeVisible();
  expect(sizes).toHaveLength(1);
  expect(await sizes[0]).toBeGreaterThan(2_000);
  expect(await sizes[0]).toBeLessThan(10_000);

  const left = await page.evaluate(() => ({
    markup: `<!doctype html>${document.documentElement.outerHTML}`,
    sheets: document.styleSheets.length + document.adoptedStyleSheets.length,
    stored: localStorage.length + sessionStorage.length,
  }));
  const markup = app.replace("</html>", "<longleash-widget></longleash-widget></html>");
  expect(left).toEqual({ markup, sheets: 0, stored: 0 });
  await expect(page.frameLocator("body iframe").locator("h1, script, longleash-widget")).toHaveText([
    "Inner",
  ]);

  await page.goto(`${url}/twice`);
  await expect(widget.launcher).toBeVisible();
  await widget.layer.evaluate((host) => host.remove());
  await expect(widget.launcher).toBeVisible();
  await expect(page.locator("script, longleash-widget")).toHaveCount(1);
});

test("hostile styles change nothing of how the widget looks", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  devServer.serve("/", html(""));
  await page.goto((await devProxy(devServer.url)).url);
  await widget.launcher.click();
  await expect(widget.code).toHaveText(/\w/);
  const look = () =>
    widget.layer.locator(".surface, .launcher, svg, .panel, iframe").evaluateAll((parts) =>
      parts.map((part) => {
        const style = getComputedStyle(part);
        const properties = [...style].map((name) => `${name}: ${style.getPropertyValue(name)}`);
        return [JSON.stringify(part.getBoundingClientRect()), ...properties];
      }),
    );
  const before = await look();

  await page.addStyleTag({
    content: `
      html { transform: scale(0.5); filter: blur(2px); overflow: hidden; font-size: 62px; --page: red }
      html > :not(body), [popover], iframe, button, svg { display: none !important }
      *, ::before, ::after, ::backdrop {
        content: "x"; color: red !important; background: red !important; font: italic 40px serif !important;
        direction: rtl !important; visibility: hidden !important; pointer-events: none !important;
        margin: 30px !important; opacity: 0.2 !important; letter-spacing: 9px !important;
      }
      body { position: fixed; inset: 0; z-index: 2147483647; visibility: visible !important; pointer-events: auto !important }`,
  });
  expect(await look()).toEqual(before);
  await widget.launcher.click();
  await expect(widget.frame).toBeHidden();
});

test("the launcher works by keyboard, moves to another corner, and fits a narrow window", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  devServer.serve(
    "/",
    html(`<button style="position: fixed; right: 16px; bottom: 16px; padding: 12px">Chat</button>`),
  );
  await page.goto((await devProxy(devServer.url)).url);
  const place = async () => {
    const { x = 0, y = 0 } = (await widget.launcher.boundingBox()) ?? {};
    return `${y < 400 ? "top" : "bottom"} ${x < 640 ? "left" : "right"}`;
  };
  expect(await place()).toBe("bottom right");

  await widget.launcher.hover();
  await page.mouse.down();
  await page.mouse.move(200, 700, { steps: 3 });
  await page.mouse.up();
  expect(await place()).toBe("bottom left");
  await expect(widget.launcher).toHaveAttribute("aria-expanded", "false");

  await page.getByRole("button", { name: "Chat" }).click();
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowUp");
  await page.reload();
  expect(await place()).toBe("top left");

  await widget.launcher.press("Enter");
  await widget.consent();
  await expect(widget.frame).toBeFocused();
  await widget.button("Hide").press("Enter");
  await expect(widget.frame).toBeHidden();
  await expect(widget.launcher).toBeFocused();

  await page.setViewportSize({ width: 320, height: 480 });
  await page.keyboard.press("Alt+Shift+L");
  await expect(widget.frame).toBeInViewport({ ratio: 1 });
  await expect(widget.launcher).toBeInViewport({ ratio: 1 });
});

test("a reload brings back an open panel, and the dot of a hidden one", async ({
  page,
  widget,
  devServer,
  devProxy,
  daemon,
}) => {
  devServer.serve("/", html("<input autofocus>"));
  await page.goto((await devProxy(devServer.url)).url);
  await widget.open();
  await page.reload();
  await expect(widget.field).toBeVisible();
  await expect(page.locator("body input")).toBeFocused();

  await widget.send(script("Test it", ask(shell("npm test"))));
  await widget.launcher.click();
  await expect(widget.launcher).toHaveAccessibleName("Longleash: waiting for you");
  await page.reload();
  await expect(widget.launcher).toHaveAccessibleName("Longleash: waiting for you");
  await expect(widget.frame).toBeHidden();
  await daemon.allowNext();
  await expect(widget.launcher).toHaveAccessibleName("Longleash");
});

test.describe("in Korean", () => {
  test.use({ locale: "ko-KR" });

  test("a script tag by hand works, and its panel says so when the daemon is down", async ({
    page,
    widget,
    devServer,
    daemon,
  }) => {
    const tag = await daemon.cli("widget", "add", devServer.url, "--agent", "script", "--cwd", daemon.work);
    devServer.serve("/", html(`<h1>Shop</h1>${tag}`));
    await page.goto(devServer.url);
    await daemon.kill("SIGTERM");
    await widget.launcher.click();
    await expect(widget.layer.getByRole("status")).toContainText("터미널에서 longleash를 실행하세요");

    await daemon.start();
    await widget.layer.getByRole("button", { name: "다시 시도" }).click();
    await expect(widget.panel.getByRole("status", { name: "코드" })).toHaveText(/\w{4}/);
    await expect(widget.frame).toBeVisible();
  });
});
