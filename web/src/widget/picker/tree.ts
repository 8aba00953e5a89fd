// Helpers that walk the page's rendered elements. They enter open shadow roots, and skip the widget itself.

/** `elementFromPoint` may miss these, because the page or the picker gives them `pointer-events: none`. */
const NO_POINTER_EVENTS = "iframe, embed, object, :disabled, [aria-disabled=true]";

export function elementAt(x: number, y: number) {
  let found = document.elementFromPoint(x, y);
  while (found?.shadowRoot) {
    const inner = found.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner.getRootNode() !== found.shadowRoot) break;
    found = inner;
  }
  const untouchable = [...(found?.querySelectorAll(NO_POINTER_EVENTS) ?? [])].findLast((candidate) => {
    const { left, right, top, bottom } = candidate.getBoundingClientRect();
    if (x < left || x >= right || y < top || y >= bottom) return false;
    const { pointerEvents, visibility } = getComputedStyle(candidate);
    return pointerEvents === "none" && visibility === "visible";
  });
  return untouchable ?? found ?? undefined;
}

export const isWidget = (node: Element) => node.localName === "longleash-widget";

export function childrenOf(parent: Element): Element[] {
  return [...(parent.shadowRoot?.children ?? []), ...parent.children].filter(
    (child) =>
      !isWidget(child) && (child.getClientRects().length || getComputedStyle(child).display === "contents"),
  );
}
