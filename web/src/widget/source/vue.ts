import { readFromVite, viteAddress } from "./devServer";
import { type FinderResult, isThirdParty, only, sourceAt, stem } from "./finder";
import { offsetOf, type Tag, tagsOf } from "./template";

/** The parts of a component's definition that Vue 2 and Vue 3 have in common. */
export type Definition = { name?: string; __file?: string; __hmrId?: string };

/** `writers` starts with the component that rendered the element, then the one that rendered it, and so on. */
export async function fromWriters(
  element: Element,
  writers: Definition[],
  deadline: AbortSignal,
): Promise<FinderResult> {
  const own = writers.filter((writer) => isProjectComponent(writer, writers));
  const components = own.map(({ name, __file }) => ({
    name: stem(name ?? __file),
    source: { fileName: __file },
  }));
  const [writer, first] = [own[0], components[0]];
  if (!writer || !first) return { components };

  const inner = writers[writers.indexOf(writer) - 1];
  const text = (await readFromVite(writer.__file, deadline)) ?? "";
  // If the file has a render function or JSX, that may have created the element, so ignore the template.
  const tags = /\b(h|createElement|createVNode)\(|lang=["'][jt]sx/.test(text) ? [] : tagsOf(text);
  first.source = sourceAt(writer.__file, text, inner ? offsetOfUse(inner, tags) : offsetOf(element, tags));
  return { components, byLibrary: Boolean(inner?.name || inner?.__file) };
}

/** Some libraries ship with `__file` paths too, so also check that Vite serves or hot-reloads the component. */
function isProjectComponent(
  writer: Definition,
  all: Definition[],
): writer is Definition & { __file: string } {
  if (!writer.__file || isThirdParty(writer.__file)) return false;
  if (all.some(({ __hmrId }) => __hmrId)) return Boolean(writer.__hmrId);
  return !viteAddress("/") || Boolean(viteAddress(writer.__file));
}

function offsetOfUse({ name }: Definition, tags: Tag[]) {
  const plain = (name = "") => name.replaceAll("-", "").toLowerCase();
  const isComponent = (tag: Tag) => /[A-Z-]/.test(tag.name);
  if (tags.some((tag) => plain(tag.name) === "component")) return undefined;
  return only(tags.filter((tag) => isComponent(tag) && plain(tag.name) === plain(name)))?.offset;
}
