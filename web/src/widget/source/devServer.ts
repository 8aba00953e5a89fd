import { FlattenMap, type TraceMap } from "@jridgewell/trace-mapping";

// A failed request shows up in the page's console, so only URLs that the dev server is known to serve are fetched.

/** Fetches a URL as text. Returns undefined if the request fails or misses the deadline. */
export async function read(url: string, deadline: AbortSignal) {
  try {
    // Bypass the cache, because the same URL serves different code after an edit.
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

/** Loads the source map from a script's last `sourceMappingURL` comment, whether it is inline or a URL. */
export async function mapOf(url: string, code: string, deadline: AbortSignal) {
  const address = [...code.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
  if (!address) return undefined;
  if (!address.startsWith("data:")) return readMap(new URL(address, url).href, deadline);
  // Decode it by hand, because the page's Content-Security-Policy may forbid fetching a `data:` URL.
  const bytes = Uint8Array.from(atob(address.slice(address.indexOf(",") + 1)), (char) => char.charCodeAt(0));
  return new FlattenMap(new TextDecoder().decode(bytes));
}

export const isSameOrigin = (url: string) => url.startsWith(`${location.origin}/`);

/** Returns the URL at which Vite serves the file at an absolute path, or undefined if this page isn't Vite's. */
export function viteAddress(path: string) {
  const client = document.querySelector<HTMLScriptElement>('script[src$="/@vite/client"]');
  const base = client?.src.replace(/@vite\/client$/, "");
  const isAbsolute = /^(\/|\w:)/.test(path);
  return base && isAbsolute ? `${base}@fs/${encodeURI(path.replace(/^\//, ""))}` : undefined;
}

/** Fetches a file's current text from Vite. Vue 2's plugin leaves the old text in its source map after an edit. */
export async function readFromVite(path: string, deadline: AbortSignal) {
  const url = viteAddress(path);
  const module = url && (await read(`${url}?raw`, deadline));
  const quoted = /^export default (".*")/m.exec(module ?? "")?.[1];
  return quoted && (JSON.parse(quoted) as string);
}

/** Returns the original text of the source map's file whose path ends with `ending`. */
export function originalText(map: TraceMap | undefined, ending: string) {
  const index = map?.sources.findIndex((path) => `/${path}`.endsWith(`/${ending}`)) ?? -1;
  return map?.sourcesContent?.[index] ?? undefined;
}
