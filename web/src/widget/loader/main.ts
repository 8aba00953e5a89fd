// The only script that a dev page includes. It blocks the parser, so it runs before the page's own scripts.

import { interceptInput } from "../page/input";
import { capture } from "./capture";
import { Widget } from "./Widget";

const LOADED = Symbol.for("longleash.widget");
const LATEST_MOUNT_MS = 5_000;

/** Waits until the page has loaded. A framework that is still hydrating would report our node as a mismatch. */
const settled = () =>
  new Promise((resolve) => {
    const whenIdle = () =>
      "requestIdleCallback" in window ? requestIdleCallback(resolve, { timeout: 500 }) : resolve(0);
    if (document.readyState === "complete") whenIdle();
    else addEventListener("load", whenIdle);
    setTimeout(resolve, LATEST_MOUNT_MS);
  });

const tag = document.currentScript;
if (tag instanceof HTMLScriptElement) {
  tag.remove();
  if (window === top && !(LOADED in window)) {
    Object.defineProperty(window, LOADED, { value: true });
    const script = new URL(tag.src);
    const state = capture(script.origin, () => widget.pageChanged());
    const widget = new Widget(script, state, interceptInput());
    settled().then(() => widget.mount());
  }
}
