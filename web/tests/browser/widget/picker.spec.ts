import { expect, html, test } from "../../support/widget";
import { overhear } from "./heard";

test("the picker names what it is on, and walks by the keys", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  const app = `
    <main id="shop"><section><h2>Lamp</h2><p>Only <b>$20</b></p></section></main>
    <script>
      // As Svelte marks what it renders.
      document.querySelector("b").__svelte_meta = {
        loc: { file: "src/Price.svelte", line: 12, column: 2 },
        parent: { type: "component", componentTag: "Price", file: "src/App.svelte", line: 3, column: 0 },
      };
    </script>`;
  devServer.serve("/", html(app));
  const heard = await overhear(widget);
  await page.goto((await devProxy(devServer.url)).url);
  await widget.open();

  await widget.startPicking();
  await page.getByText("$20").hover();
  await expect(widget.label).toHaveText("Price b Price.svelte:12");
  expect(await widget.layer.locator(".highlight").boundingBox()).toEqual(
    await page.getByText("$20").boundingBox(),
  );

  const walk = [
    ["ArrowUp", "p"],
    ["ArrowUp", "section"],
    ["ArrowDown", "p"],
    ["ArrowLeft", "h2"],
    ["Shift+Enter", "h2"],
    ["ArrowRight", "p"],
    ["ArrowDown", "Price b Price.svelte:12"],
  ];
  for (const [key, label] of walk) {
    await page.keyboard.press(key);
    await expect(widget.label).toHaveText(label);
  }
  await page.keyboard.press("Enter");
  await expect(widget.label).toBeHidden();
  await expect(widget.frame).toBeFocused();
  await expect
    .poll(() => heard("picked"))
    .toMatchObject([
      { picked: { tagName: "h2", selector: "#shop > section > h2", text: "Lamp", html: "<h2>Lamp</h2>" } },
      { picked: { componentName: "Price", source: { fileName: "src/Price.svelte", lineNumber: 12 } } },
    ]);
});

test("anything can be picked, and the app hears none of it", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  const app = `
    <a id="link" href="/elsewhere">Help</a>
    <input id="box" type="checkbox">
    <button id="off" disabled>Buy</button>
    <p><button id="untouchable" disabled style="pointer-events: none">Sell</button></p>
    <div id="card"><template shadowrootmode="open"><i>Inside</i></template></div>
    <iframe id="ad" srcdoc="Ad"></iframe>
    <button id="covered" style="position: fixed; right: 100px; bottom: 300px">Under the panel</button>
    <script>
      const events = [];
      for (const type of ["pointerdown", "pointerup", "mousedown", "mouseup", "click", "keydown"])
        addEventListener(type, () => events.push(type), true);
    </script>`;
  devServer.serve("/", html(app));
  const heard = await overhear(widget);
  await page.goto((await devProxy(devServer.url)).url);
  await widget.open();

  await widget.startPicking();
  for (const selector of ["#box", "#off", "#untouchable", "#card i", "#ad", "#covered"]) {
    await page.locator(selector).click({ modifiers: ["Shift"], force: true });
  }
  await expect(widget.layer.locator(".picked")).toHaveCount(6);
  await page.locator("#link").click();
  await expect
    .poll(async () => (await heard("picked")).map(({ picked }) => picked.selector))
    .toEqual(["#box", "#off", "#untouchable", "#card >>> i", "#ad", "#covered", "#link"]);
  await expect(page.locator("#box")).not.toBeChecked();
  expect(await page.evaluate("events")).toEqual([]);

  await page.locator("#box").check();
  expect(await page.evaluate("events")).toEqual([
    "pointerdown",
    "mousedown",
    "pointerup",
    "mouseup",
    "click",
  ]);
  expect(await page.evaluate(() => document.adoptedStyleSheets.length)).toBe(0);
});

test("picked markup is clipped, and holds no secret", async ({ page, widget, devServer, devProxy }) => {
  const app = `
    <form style="padding: 20px" data-api-key="SECRET1" data-props='{"user":"ada","token":"SECRET2"}'>
      <input name="user" value="ada"><input type="password" value="SECRET3"><input type="hidden" name="t" value="SECRET4">
      <textarea name="private_key">SECRET5</textarea><a href="/in?token=SECRET6">Bearer SECRET7</a>
      <script type="application/json">"SECRET8"</script>
      ${"<p>Terms and conditions</p>".repeat(500)}
    </form>`;
  devServer.serve("/", html(app));
  const heard = await overhear(widget);
  await page.goto((await devProxy(devServer.url)).url);
  await widget.open();
  await widget.startPicking();
  await page.mouse.click(12, 20);
  await expect.poll(() => heard("picked")).toHaveLength(1);

  const [{ picked }] = await heard("picked");
  expect(JSON.stringify(picked)).not.toContain("SECRET");
  expect(picked.html).toContain('<input name="user" value="ada"><input type="password" value="[masked]">');
  expect(picked.text).toMatch(/^Bearer \[masked\] Terms and .*…$/);
  expect([picked.html.length, picked.text.length]).toEqual([2_000, 200]);
});
