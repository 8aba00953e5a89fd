import { VOID } from "../page/elements";
import { only } from "./finder";

// Vue and Angular record no line. One is given only where a single tag of the template can have made the element.

export type Tag = {
  name: string;
  offset: number;
  attributes: Map<string, string>;
  parent?: Tag;
  /** All that is in it, if that is fixed text. */
  text?: string;
};

const TOKEN =
  /<!--.*?-->|\{\{.*?\}\}|<(script|style)\b.*?<\/\1>|<(\/?)([a-z][^\s/>]*)((?:"[^"]*"|'[^']*'|[^"'>])*)>/gis;
const ATTRIBUTE = /([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?/g;
/** What the framework replaces, translates or decodes. */
const DYNAMIC = /[<{@&]/;

/** The start tags of some markup. None if they don't nest, since then it was misread. */
export function tagsOf(markup: string): Tag[] {
  const tags: Tag[] = [];
  let open: Tag | undefined;
  let inside = 0;
  for (const { 0: whole, 2: closing, 3: name, 4: rest = "", index } of markup.matchAll(TOKEN)) {
    if (!name) continue;
    if (closing) {
      if (open?.name !== name) return [];
      const text = markup.slice(inside, index);
      if (open === tags.at(-1) && !DYNAMIC.test(text) && !open.attributes.has("i18n"))
        open.text = squeeze(text);
      open = open.parent;
      continue;
    }
    const pairs = [...rest.matchAll(ATTRIBUTE)].map((m) => [m[1] ?? "", m[2] ?? m[3] ?? m[4] ?? ""] as const);
    const tag = { name, offset: index, attributes: new Map(pairs), parent: open };
    tags.push(tag);
    if (!rest.endsWith("/") && !VOID.test(name)) open = tag;
    inside = index + whole.length;
  }
  return open ? [] : tags;
}

/** Where the one tag that can have made `element` starts. */
export function offsetOf(element: Element, tags: Tag[]) {
  return only(tags.filter((tag) => canMake(tag, element)))?.offset;
}

function canMake(tag: Tag, element: Element): boolean {
  const { name, attributes, text, parent } = tag;
  // Vue's <component :is> makes an element of any name.
  if (name !== element.localName && !/^component$/i.test(name)) return false;
  if (text && isPlain(tag) && !squeeze(element.textContent ?? "").includes(text)) return false;

  const classes = attributes.get("class") ?? "";
  if (!DYNAMIC.test(classes) && classes.match(/\S+/g)?.some((one) => !element.classList.contains(one)))
    return false;
  // Whoever uses a component can overrule the attributes of its root.
  const isRoot = !parent || !isPlain(parent);
  for (const key of isRoot ? [] : ["id", "name", "type", "for", "placeholder"]) {
    const value = attributes.get(key);
    if (value && !DYNAMIC.test(value) && element.getAttribute(key) !== value) return false;
  }

  if (isRoot) return true;
  // A directive may put elements of its own in between.
  for (let around = element.parentElement; around; around = around.parentElement) {
    if (canMake(parent, around)) return true;
  }
  return false;
}

/** Whether it is one of HTML's own, so that what is written in it is also drawn in it. */
const isPlain = ({ name }: Tag) =>
  /^(?!template$|slot$)[a-z][a-z\d]*$/.test(name) &&
  !(document.createElement(name) instanceof HTMLUnknownElement);

const squeeze = (text: string) => text.replace(/\s+/g, "");
