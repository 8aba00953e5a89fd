import { expect, html, test } from "../../support/widget";

test("the panel stays usable over modal dialogs, and is not reloaded by them", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  const app = `
    <button commandfor="cart" command="show-modal">Cart</button>
    <dialog id="cart" style="translate: 0 10px; overflow: hidden" onclick="event.target === this && this.close()">
      <button onclick="pay.shadowRoot.firstChild.showModal()">Pay</button>
    </dialog>
    <div id="pay"><template shadowrootmode="open"><dialog><h2>Card</h2></dialog></template></div>`;
  devServer.serve("/", html(app));
  await page.goto((await devProxy(devServer.url)).url);
  await widget.open();
  let reloads = 0;
  page.on("framenavigated", () => reloads++);
  const type = async (text: string) => {
    await widget.field.click();
    await page.keyboard.type(text);
  };

  await page.getByRole("button", { name: "Cart" }).click();
  await type("over ");
  await page.getByRole("button", { name: "Pay" }).click();
  await type("two ");
  await widget.pick(page.getByRole("heading", { name: "Card" }));
  await expect(widget.button(/^Remove .*h2/)).toBeVisible();
  await widget.startPicking();
  await page.keyboard.press("Escape");
  await expect(widget.button("Pick")).toHaveAttribute("aria-pressed", "false");
  await expect(page.locator("dialog:modal")).toHaveCount(2);

  await page.locator("#pay dialog").evaluate((dialog: HTMLDialogElement) => dialog.close());
  await type("dialogs");
  await expect(widget.field).toHaveValue("over two dialogs");
  expect(reloads).toBe(0);

  // As a framework does that stops rendering it. This alone takes the frame with it.
  await page.locator("#cart").evaluate((dialog) => dialog.remove());
  await expect(widget.field).toHaveValue("over two dialogs");
});

test("a focus trap doesn't take the caret back, nor an outside click close its dialog", async ({
  page,
  widget,
  devServer,
  devProxy,
}) => {
  const app = `
    <div role="dialog" id="trap"><input id="coupon" autofocus></div>
    <script>
      document.body.style.pointerEvents = "none";
      trap.style.pointerEvents = "auto";
      const outside = (node) => !trap.contains(node);
      addEventListener("focusin", (event) => outside(event.target) && coupon.focus(), true);
      addEventListener("focusout", (event) => outside(event.relatedTarget) && setTimeout(() => coupon.focus()), true);
      addEventListener("pointerdown", (event) => outside(event.target) && trap.remove(), true);
    </script>`;
  devServer.serve("/", html(app));
  await page.goto((await devProxy(devServer.url)).url);
  const coupon = page.locator("#coupon");
  await expect(coupon).toBeFocused();
  await widget.open();

  for (const word of ["Make ", "it ", "wider"]) {
    await coupon.click();
    await widget.field.click();
    await page.keyboard.type(word);
  }
  await expect(widget.field).toHaveValue("Make it wider");
  await expect(coupon).toHaveValue("");
});
