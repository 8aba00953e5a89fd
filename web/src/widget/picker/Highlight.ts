import { element } from "../page/dom";
import type { ElementOrigin } from "../protocol";

const GAP = 4;

/** Draws a box that follows an element as it moves, and a label that names the element. */
export class Highlight {
  private readonly box = element("div", { class: "highlight" });
  private readonly label = element("div", { class: "label", role: "status" });
  private frame = 0;

  constructor(private surface: HTMLElement) {}

  show(target: Element, { componentName, source }: Partial<ElementOrigin> = {}) {
    const file = source?.fileName.split(/[\\/]/).at(-1);
    const place = [file, source?.lineNumber].filter(Boolean).join(":");
    this.label.replaceChildren(
      element("b", {}, componentName ?? ""),
      ` ${target.localName} `,
      element("span", {}, place),
    );
    if (!this.box.isConnected) this.surface.append(this.box, this.label);
    this.follow(target);
  }

  /** Draws the box without a label, for an element that has already been picked. */
  mark(target: Element) {
    this.box.classList.add("picked");
    this.surface.append(this.box);
    this.follow(target);
  }

  hide() {
    cancelAnimationFrame(this.frame);
    this.box.remove();
    this.label.remove();
  }

  private follow(target: Element) {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.follow(target));
    this.box.hidden = this.label.hidden = !target.isConnected;

    const { left, top, bottom, width, height } = target.getBoundingClientRect();
    this.place(this.box, { left, top, width, height });
    const label = this.label.getBoundingClientRect();
    const above = top - label.height - GAP;
    this.place(this.label, {
      left: Math.max(GAP, Math.min(left, innerWidth - label.width - GAP)),
      top: Math.max(GAP, Math.min(above < 0 ? bottom + GAP : above, innerHeight - label.height - GAP)),
    });
  }

  private place(node: HTMLElement, lengths: Record<string, number>) {
    // CSS `zoom` on the page also scales our lengths, so divide it out.
    const zoom = node.currentCSSZoom ?? 1;
    for (const [name, length] of Object.entries(lengths)) node.style.setProperty(name, `${length / zoom}px`);
  }
}
