// The element picker. It is a separate bundle with `widget/source`, which the loader imports on first use.

import { addStyles, element } from "../page/dom";
import { parentOf } from "../page/elements";
import type { Intercept } from "../page/input";
import type { Overlay } from "../page/Overlay";
import type { Picked } from "../protocol";
import { findSource } from "../source";
import { describe } from "./describe";
import { Highlight } from "./Highlight";
import css from "./picker.css?inline";
import { childrenOf, elementAt } from "./tree";

/** Iframes ignore the pointer while picking, because they would otherwise keep its events from the picker. */
const PAGE_CSS =
  "* { cursor: crosshair !important } iframe, embed, object { pointer-events: none !important }";
/** Finding an element's source may make requests, so it starts only after the pointer has rested this long. */
const HOVER_DELAY_MS = 80;

type PickerListener = { picked(picked: Picked): void; toggled(on: boolean): void };

export class Picker {
  private readonly highlight: Highlight;
  private readonly hint = element("div", { class: "hint", tabindex: -1, role: "application" });
  private readonly marks: Highlight[] = [];
  private target?: Element;
  /** The elements that the Up key has left, so that the Down key can return through them. */
  private trail: Element[] = [];
  private hovered?: Element;
  private hoverTimer?: ReturnType<typeof setTimeout>;
  private deliveries: Promise<unknown> = Promise.resolve();
  /** Removes the picker's styles from the page. It is set only while the picker is active. */
  private restorePage?: () => void;
  /** True after a press has ended the picking, so that the rest of its events, such as `click`, are swallowed. */
  private ending = false;

  constructor(
    private overlay: Overlay,
    intercept: Intercept,
    private listener: PickerListener,
  ) {
    this.highlight = new Highlight(overlay.surface);
    addStyles(overlay.root, css);
    intercept((event) => this.handle(event));
  }

  start(hint: string) {
    if (this.restorePage) return;
    this.restorePage = addStyles(document, PAGE_CSS);
    this.hint.textContent = hint;
    this.hint.ariaLabel = hint;
    this.overlay.surface.append(this.hint);
    this.overlay.raise();
    // Take the focus, or key presses would go to the panel's iframe.
    this.hint.focus();
    this.listener.toggled(true);
  }

  stop() {
    if (!this.restorePage) return;
    this.restorePage();
    this.restorePage = this.hovered = undefined;
    this.setTarget(undefined);
    this.listener.toggled(false);
    for (const mark of this.marks.splice(0)) mark.hide();
    this.hint.remove();
  }

  private handle(event: Event) {
    const { type } = event;
    if (type === "pointerdown" || type === "keydown") this.ending = false;
    if (event instanceof FocusEvent) return false;
    if (!this.restorePage && !(this.ending && /up$|click$|touchend/.test(type))) return false;

    if (event instanceof KeyboardEvent) {
      if (type === "keydown") this.press(event);
      return true;
    }
    if (event.composedPath().includes(this.overlay.host)) return false;
    // Don't prevent `touchstart`, so that the user can still scroll by touch.
    if (type !== "touchstart" && event.cancelable) event.preventDefault();
    if (event instanceof PointerEvent && this.restorePage && type.startsWith("pointer")) this.point(event);
    return true;
  }

  private point({ type, x, y, button, shiftKey }: PointerEvent) {
    if (type === "pointercancel") return;
    // Change the target only when the pointer enters another element, so a small jitter doesn't undo arrow keys.
    const hovered = elementAt(x, y);
    if (hovered !== this.hovered) {
      this.hovered = hovered;
      this.trail = [];
      this.setTarget(hovered);
    }
    // Pick on `pointerup`, because a disabled control gets no `click`.
    if (type === "pointerup" && button === 0) this.pick(shiftKey);
  }

  private press(event: KeyboardEvent) {
    if (!/^(Arrow|Enter|Escape|Tab)/.test(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape") this.finish();
    else if (event.key === "Enter") event.repeat || this.pick(event.shiftKey);
    else if (event.key !== "Tab") {
      const next = this.target?.isConnected ? this.step(this.target, event.key) : this.firstTarget();
      next?.scrollIntoView({ block: "nearest", inline: "nearest" });
      if (next) this.setTarget(next);
    }
  }

  /** Where keyboard navigation starts if nothing is hovered: the open modal dialog, or else the page's body. */
  private firstTarget() {
    return this.overlay.host.closest("dialog") ?? document.body;
  }

  private step(from: Element, key: string) {
    if (key === "ArrowDown") return this.trail.pop() ?? childrenOf(from)[0];
    const parent = parentOf(from);
    if (!parent || from === document.body) return undefined;
    if (key === "ArrowUp") {
      this.trail.push(from);
      return parent;
    }
    const siblings = childrenOf(parent);
    const sibling = siblings[siblings.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
    if (sibling) this.trail = [];
    return sibling;
  }

  private setTarget(target?: Element) {
    this.target = target;
    clearTimeout(this.hoverTimer);
    if (!target) return this.highlight.hide();
    this.highlight.show(target);
    this.hoverTimer = setTimeout(async () => {
      const provenance = await findSource(target);
      if (this.target === target) this.highlight.show(target, provenance);
    }, HOVER_DELAY_MS);
  }

  private pick(more: boolean) {
    if (!this.target?.isConnected) return;
    const [description, provenance] = [describe(this.target), findSource(this.target)];
    // Report the picks in the order they were made, however long each source takes to find.
    this.deliveries = Promise.all([provenance, this.deliveries]).then(([found]) =>
      this.listener.picked({ ...found, ...description }),
    );
    if (!more) return this.finish();
    const mark = new Highlight(this.overlay.surface);
    mark.mark(this.target);
    this.marks.push(mark);
  }

  private finish() {
    this.ending = true;
    this.stop();
  }
}
