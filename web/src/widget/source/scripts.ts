import type { TraceMap } from "@jridgewell/trace-mapping";
import { isSameOrigin, mapOf, read, readMap } from "./devServer";

export type Script = {
  code?: string;
  /** The source map that the dev server has now, with the files' latest text. */
  map?: TraceMap;
  /** The source map of the code that the page is running, if it is available. */
  running?: TraceMap;
};

const SERVER_FRAME = /^(?:about|rsc):\/\/React\/[^/]+\/(.*?)(?:\?\d+)?$/;
const loadedBundles = new Map<string, TraceMap>();

/** Fetches the code and source maps of the script at a stack frame's URL. */
export async function readScript(url: string, deadline: AbortSignal): Promise<Script> {
  const next = document.querySelector<HTMLScriptElement>('script[src*="/_next/static/"]');
  if (!next) return isSameOrigin(url) ? readServed(url, deadline) : {};

  // This Next endpoint has the maps that can't be fetched directly: server components, webpack modules, hot updates.
  const endpoint = next.src.replace(/_next\/static\/.*/, "__nextjs_source-map");
  const ask = (filename: string) => readMap(`${endpoint}?${new URLSearchParams({ filename })}`, deadline);
  if (!/^https?:/.test(url)) {
    const map = await ask(decodeURI(SERVER_FRAME.exec(url)?.[1] ?? url));
    return { map, running: map };
  }

  const [, bundle, path, hotModule] = /^(.*?\/_next(\/static\/[^?]*))(\?id=.*)$/.exec(url) ?? [];
  if (!bundle) return isSameOrigin(url) ? readServed(url, deadline) : {};
  const map = await readMap(`${bundle}.map`, deadline);
  for (const folder of buildFolders(map)) {
    const running = await ask(folder + path + hotModule);
    if (running) return { map: running, running };
  }
  return { map };
}

async function readServed(url: string, deadline: AbortSignal): Promise<Script> {
  const code = (await read(url, deadline)) ?? "";
  const map = await mapOf(url, code, deadline);
  const [load] = performance.getEntriesByName(url) as PerformanceResourceTiming[];
  if (!map || map.sources.length === 1 || !load?.decodedBodySize) return { code, map, running: map };

  // Editing one file shifts the others in a bundle, so keep the map of the version that the page actually loaded.
  if (load.decodedBodySize === new Blob([code]).size) loadedBundles.set(url, map);
  return { code, map, running: loadedBundles.get(url) };
}

/** Guesses Next's build folder, since it finds a hot update only by its path on disk. A wrong guess gets a 204. */
function buildFolders(map: TraceMap | undefined) {
  const parts = map?.resolvedSources.find((source) => source.startsWith("file://"))?.split("/") ?? [];
  const folders = parts.map((_, length) => parts.slice(0, length).join("/")).slice(4);
  return folders.reverse().flatMap((folder) => [`${folder}/.next/dev`, `${folder}/.next`]);
}
