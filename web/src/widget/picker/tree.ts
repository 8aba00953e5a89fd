// The page's elements as they are drawn: through open shadow roots, and without the widget.

/** The pointer passes through these, by the app's styles or by the picker's. */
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
