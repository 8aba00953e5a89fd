import { join } from "node:path";
import { REPOSITORY } from "../../tests/support/daemon";
import { ask, edit, say } from "../../tests/support/script";
import { expect, html, test } from "../../tests/support/widget";
import { Actor } from "../actor";
import { dress } from "./camera";
import { compose } from "./compose";

const STYLE = `<style>
  body { margin: 0; padding: 48px 56px; background: #fbfaf7; color: #222; font: 16px/1.5 Inter, system-ui }
  article { width: 420px; padding: 8px 28px 28px; border: 1px solid #ddd; border-radius: 16px; background: #fff }
  p { display: flex; justify-content: space-between }
  button { width: 100%; padding: 14px; border: 0; border-radius: 10px; background: #555; color: #fff; font: inherit }
</style>`;

const CART = `<h1>Your cart</h1><article>
  <p>Oolong, 100 g <b>$12.00</b></p><p>Teapot <b>$34.00</b></p><p>Total <b>$46.00</b></p>
  <button id="pay">Check out</button></article>
  <script>pay.__svelte_meta = { loc: { file: "src/Cart.svelte", line: 18, column: 2 } }</script>`;

const button = (look: string) => `<button class="${look}">\n  Check out\n</button>\n`;

test.use({ viewport: { width: 1040, height: 740 }, deviceScaleFactor: 2, reducedMotion: "reduce" });

test("the widget's picture", async ({ browser, page, widget, daemon, project, devServer, devProxy }) => {
  const actor = new Actor(daemon, { claude: "Claude Code" });
  actor.rehearse([
    say("That button is in `Cart.svelte`. I'll give it the shop's green."),
    ask({
      ...edit(project.path("src/Cart.svelte"), button("grey"), button("green")),
      title: "Edit src/Cart.svelte",
    }),
  ]);
  devServer.serve("/cart", html(CART, STYLE));
  await page.goto(`${(await devProxy(devServer.url, "--agent", "claude")).url}/cart`);
  await widget.open();
  await widget.pick(page.locator("#pay"));
  await expect(widget.button(/^Remove .*Cart.svelte/)).toBeVisible();
  await widget.send("Make this green");

  const canAllow = () => widget.button("Allow").click({ trial: true });
  await canAllow();
  const names: [string, string][] = [[daemon.root, "~"]];
  await page.frame({ url: /\/widget\/panel/ })?.evaluate(dress, names);
  await canAllow();
  const picture = await page.screenshot({ animations: "disabled" });
  await compose(browser, join(REPOSITORY, "docs/screenshots/widget.webp"), [picture], {
    width: 1560,
    radius: 20,
  });
});
