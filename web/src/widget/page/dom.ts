// These DOM helpers work under a strict Content-Security-Policy, which forbids inline styles and `innerHTML`.

export function fill<E extends Element>(node: E, attributes: object, ...children: (Node | string)[]) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: object,
  ...children: (Node | string)[]
) {
  return fill(document.createElement(tag), attributes, ...children);
}

export function addStyles(root: DocumentOrShadowRoot, css: string) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  return () => {
    root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
  };
}
