import { FlattenMap, type TraceMap } from "@jridgewell/trace-mapping";

// A request that fails is an error in the page's console, so only what the dev server is known to serve is asked for.

/** Undefined if there is no good answer in time. */
export async function read(url: string, deadline: AbortSignal) {
  try {
    // Nothing is kept: after an edit, one address serves other code.
    const response = await fetch(url, { signal: deadline, cache: "no-cache" });
    return response.ok ? await response.text() : undefined;
  } catch {
    return undefined;
  }
}

export async function readMap(url: string, deadline: AbortSignal) {
  const json = await read(url, deadline);
  return json ? new FlattenMap(json) : undefined;
}

/** The source map that a script's last comment holds or names. */
export async function mapOf(url: string, code: string, deadline: AbortSignal) {
  const address = [...code.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
  if (!address) return undefined;
  if (!address.startsWith("data:")) return readMap(new URL(address, url).href, deadline);
  // A page's security policy may forbid fetching a `data:` URL.
  const bytes = Uint8Array.from(atob(address.slice(address.indexOf(",") + 1)), (char) => char.charCodeAt(0));
  return new FlattenMap(new TextDecoder().decode(bytes));
}

export const isSameOrigin = (url: string) => url.startsWith(`${location.origin}/`);

/** Where Vite serves a file that the page has imported, if Vite serves this page. */
export function viteAddress(path: string) {
  const client = document.querySelector<HTMLScriptElement>('script[src$="/@vite/client"]');
  const base = client?.src.replace(/@vite\/client$/, "");
  const isAbsolute = /^(\/|\w:)/.test(path);
  return base && isAbsolute ? `${base}@fs/${encodeURI(path.replace(/^\//, ""))}` : undefined;
}

/** A file's text. Vue 2's plugin goes on serving the old one in its source map after an edit. */
export async function readFromVite(path: string, deadline: AbortSignal) {
  const url = viteAddress(path);
  const module = url && (await read(`${url}?raw`, deadline));
  const quoted = /^export default (".*")/m.exec(module ?? "")?.[1];
  return quoted && (JSON.parse(quoted) as string);
}

/** The text, as it was written, of the file in a map whose path ends with `ending`. */
export function originalText(map: TraceMap | undefined, ending: string) {
  const index = map?.sources.findIndex((path) => `/${path}`.endsWith(`/${ending}`)) ?? -1;
  return map?.sourcesContent?.[index] ?? undefined;
}
