import { VOID } from "../page/elements";
import { only } from "./finder";

// Vue and Angular record no line numbers, so a line is reported only if exactly one template tag fits the element.

export type Tag = {
  name: string;
  offset: number;
  attributes: Map<string, string>;
  parent?: Tag;
  /** The tag's content without whitespace, if that is static text. */
  text?: string;
};

const TOKEN =
  /<!--.*?-->|\{\{.*?\}\}|<(script|style)\b.*?<\/\1>|<(\/?)([a-z][^\s/>]*)((?:"[^"]*"|'[^']*'|[^"'>])*)>/gis;
const ATTRIBUTE = /([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+)))?/g;
/** Matches characters that the framework would interpolate, translate or decode, so the text isn't static. */
const DYNAMIC = /[<{@&]/;

/** Parses the start tags in a template. Returns none if they don't nest properly, as the parse is then unreliable. */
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

/** Returns the offset of the only tag that could have rendered `element`, if there is exactly one. */
export function offsetOf(element: Element, tags: Tag[]) {
  return only(tags.filter((tag) => canMake(tag, element)))?.offset;
}

function canMake(tag: Tag, element: Element): boolean {
  const { name, attributes, text, parent } = tag;
  // Vue's <component :is> can render an element with any name.
  if (name !== element.localName && !/^component$/i.test(name)) return false;
  if (text && isPlain(tag) && !squeeze(element.textContent ?? "").includes(text)) return false;

  const classes = attributes.get("class") ?? "";
  if (!DYNAMIC.test(classes) && classes.match(/\S+/g)?.some((one) => !element.classList.contains(one)))
    return false;
  // A parent can override the attributes of a component's root element, so those aren't compared.
  const isRoot = !parent || !isPlain(parent);
  for (const key of isRoot ? [] : ["id", "name", "type", "for", "placeholder"]) {
    const value = attributes.get(key);
    if (value && !DYNAMIC.test(value) && element.getAttribute(key) !== value) return false;
  }

  if (isRoot) return true;
  // Check every ancestor, because a directive may insert elements between a tag and its parent.
  for (let around = element.parentElement; around; around = around.parentElement) {
    if (canMake(parent, around)) return true;
  }
  return false;
}

/** Whether the tag is a standard HTML element, whose children are rendered inside it as they are written. */
const isPlain = ({ name }: Tag) =>
  /^(?!template$|slot$)[a-z][a-z\d]*$/.test(name) &&
  !(document.createElement(name) instanceof HTMLUnknownElement);

const squeeze = (text: string) => text.replace(/\s+/g, "");
