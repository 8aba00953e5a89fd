/** Matches HTML's void elements, which have no content and no end tag. */
export const VOID = /^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;

/** Returns the parent element, or the host for an element at the top of a shadow tree. */
export function parentOf({ parentNode, parentElement }: Element) {
  return parentNode instanceof ShadowRoot ? parentNode.host : (parentElement ?? undefined);
}
