// Loaded when it is first used, with all that finds an element's source.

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

/** A frame would keep the pointer's events to itself. */
const PAGE_CSS =
  "* { cursor: crosshair !important } iframe, embed, object { pointer-events: none !important }";
/** Finding a source may fetch, so it waits until the pointer rests. */
const HOVER_DELAY_MS = 80;

type PickerListener = { picked(picked: Picked): void; toggled(on: boolean): void };

export class Picker {
  private readonly highlight: Highlight;
  private readonly hint = element("div", { class: "hint", tabindex: -1, role: "application" });
  private readonly marks: Highlight[] = [];
  private target?: Element;
  /** The way back down, from where Up has led. */
  private trail: Element[] = [];
  private hovered?: Element;
  private hoverTimer?: ReturnType<typeof setTimeout>;
  private deliveries: Promise<unknown> = Promise.resolve();
  /** Set while it is on. */
  private restorePage?: () => void;
  /** The press that ended it has events yet to come, such as its click. */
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
    // Or the keys would go to the panel's frame.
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
    // A touch must still scroll.
    if (type !== "touchstart" && event.cancelable) event.preventDefault();
    if (event instanceof PointerEvent && this.restorePage && type.startsWith("pointer")) this.point(event);
    return true;
  }

  private point({ type, x, y, button, shiftKey }: PointerEvent) {
    if (type === "pointercancel") return;
    // A hand that trembles on the mouse must not undo a walk by the keys.
    const hovered = elementAt(x, y);
    if (hovered !== this.hovered) {
      this.hovered = hovered;
      this.trail = [];
      this.setTarget(hovered);
    }
    // A disabled control gets no `click`.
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

  /** For a walk with no pointer: the modal dialog that the widget is in, or the page. */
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
    // In the order of picking, however long each takes to find.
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
