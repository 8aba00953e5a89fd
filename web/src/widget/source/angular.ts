import type { SourceLocation } from "../protocol";
import { isSameOrigin, mapOf, originalText, read } from "./devServer";
import { type Finder, isThirdParty, only, sourceAt } from "./finder";
import { offsetOf, tagsOf } from "./template";

type DebugInfo = { className: string; filePath?: string; lineNumber?: number };
type Instance = { constructor: { ɵcmp?: { debugInfo?: DebugInfo | null } } };
type Angular = {
  getOwningComponent(element: Element): Instance | null;
  getHostElement(component: Instance): Element;
};

const CLASS_ONLY =
  "This is the file of the component's class. Its markup may be in the file that `templateUrl` names.";
const IMPORT = /(?:^(?:import|\}) (?:.*from )?|\bimport\()"(\.?\/[^"]+)"/gm;

export const fromAngular: Finder = async (element, deadline) => {
  const { ng } = window as { ng?: Partial<Angular> };
  if (!ng?.getOwningComponent || !ng.getHostElement) return undefined;

  // `written` is what appears in each component's template: the element, or the host of an inner component.
  const own: { info: DebugInfo; fileName: string; written: Element }[] = [];
  let written = element;
  for (let owner = ng.getOwningComponent(written); owner; owner = ng.getOwningComponent(written)) {
    const info = owner.constructor.ɵcmp?.debugInfo;
    if (info?.filePath && !isThirdParty(info.filePath)) own.push({ info, fileName: info.filePath, written });
    written = ng.getHostElement(owner);
  }
  const components = own.map(({ info, fileName }) => ({ name: info.className, source: { fileName } }));
  if (!own[0] || !components[0]) return undefined;

  const source = await inTemplate(own[0].written, own[0].fileName, deadline);
  if (source) components[0].source = source;
  return { components, byLibrary: own[0].written !== element, note: source ? undefined : CLASS_ONLY };
};

async function inTemplate(
  element: Element,
  classFile: string,
  deadline: AbortSignal,
): Promise<SourceLocation | undefined> {
  const map = await mapWith(classFile, deadline);
  const code = originalText(map, classFile) ?? "";
  // If a file has several components, we can't tell which template is this one's, so give up.
  const found = only([...code.matchAll(/\btemplate(Url)?\s*:\s*(["'`])(.*?)(?<!\\)\2/dgs)]);
  if (!found) return undefined;

  const [, isUrl, , value = ""] = found;
  if (isUrl) {
    const fileName = decodeURI(new URL(value, `file:///${classFile}`).pathname.slice(1));
    const markup = originalText(map, fileName) ?? "";
    return sourceAt(fileName, markup, offsetOf(element, tagsOf(markup)));
  }
  // Replace the code before the template with spaces, so that offsets still refer to the whole file.
  const markup = " ".repeat(found.indices?.[3]?.[0] ?? 0) + value;
  return sourceAt(classFile, code, offsetOf(element, tagsOf(markup)));
}

/** Finds the source map for `classFile` by following the page's imports. Lazy chunks are renamed on each edit. */
async function mapWith(classFile: string, deadline: AbortSignal) {
  const scripts = document.querySelectorAll<HTMLScriptElement>('script[type="module"][src]');
  const urls = new Set([...scripts].map(({ src }) => src));
  for (const url of urls) {
    if (!isSameOrigin(url) || isThirdParty(url) || /\/@vite\/|\/vite\/deps\//.test(url)) continue;
    const code = (await read(url, deadline)) ?? "";
    if (code.includes(`filePath: "${classFile}"`)) return mapOf(url, code, deadline);
    for (const [, path = ""] of code.matchAll(IMPORT)) urls.add(new URL(path, url).href);
  }
  return undefined;
}
