/** The elements that have no content and no end tag. */
export const VOID = /^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;

/** At the top of a shadow tree, this is its host. */
export function parentOf({ parentNode, parentElement }: Element) {
  return parentNode instanceof ShadowRoot ? parentNode.host : (parentElement ?? undefined);
}
