import { parentOf, VOID } from "../page/elements";
import { excerpt, MASK, namesSecret } from "../page/mask";
import type { ElementOrigin, Picked } from "../protocol";
import { isWidget } from "./tree";

const LENGTH = { html: 2_000, text: 200, attribute: 300, selector: 400 };

export function describe(element: Element): Omit<Picked, keyof ElementOrigin> {
  // biome-ignore lint/performance/useDomNodeTextContent: this is what the user sees, with no script or hidden text
  const text = element instanceof HTMLElement ? element.innerText : element.textContent;
  return {
    tagName: element.localName,
    selector: excerpt(selectorOf(element), LENGTH.selector),
    text: hidesContent(element) ? "" : excerpt(squeezed(text ?? "").trim(), LENGTH.text),
    html: excerpt(markupOf(element), LENGTH.html),
  };
}

const squeezed = (text: string) => text.replace(/\s+/g, " ");

/** Builds a CSS selector that starts at the nearest ancestor with an id. `>>>` marks entering a shadow root. */
function selectorOf(element: Element): string {
  const parent = parentOf(element);
  const inShadow = element.getRootNode() instanceof ShadowRoot;
  const twins = [...(element.parentNode?.children ?? [])].filter(
    (other) => other.localName === element.localName,
  );
  const position = twins.length > 1 ? `:nth-of-type(${twins.indexOf(element) + 1})` : "";
  const step = element.id ? `#${CSS.escape(element.id)}` : CSS.escape(element.localName) + position;
  if (!parent || element === document.body || (element.id && !inShadow)) return step;
  return `${selectorOf(parent)} ${element.parentElement ? ">" : ">>>"} ${step}`;
}

/** Serializes an element by hand, because cloning it would run the page's custom elements and fetch its images. */
function markupOf(root: Element) {
  let markup = "";
  const write = (node: Node) => {
    if (node instanceof Text) markup += escaped(squeezed(node.data));
    if (!(node instanceof Element) || isWidget(node)) return;
    markup += `<${node.localName}${[...node.attributes].map((each) => attributeOf(node, each)).join("")}>`;
    if (VOID.test(node.localName)) return;
    if (hidesContent(node)) markup += "…";
    else {
      for (const child of node.childNodes) {
        if (markup.length > LENGTH.html * 2) return;
        write(child);
      }
    }
    markup += `</${node.localName}>`;
  };
  write(root);
  return markup;
}

function attributeOf(element: Element, { name, value }: Attr) {
  if (!value) return ` ${name}`;
  const secret =
    namesSecret(name) || name === "nonce" || (/^(value|content)$/.test(name) && holdsSecret(element));
  return ` ${name}="${secret ? MASK : excerpt(value, LENGTH.attribute).replaceAll('"', "&quot;")}"`;
}

function holdsSecret(element: Element) {
  const says = ["type", "name", "id", "autocomplete"].map((name) => element.getAttribute(name)).join(" ");
  return namesSecret(says) || /^hidden |one-time-code|\bcc-/i.test(says);
}

const hidesContent = (element: Element) =>
  /^(script|style)$/.test(element.localName) || (element.localName === "textarea" && holdsSecret(element));

const escaped = (text: string) => text.replaceAll("<", "&lt;");
