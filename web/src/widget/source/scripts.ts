import type { TraceMap } from "@jridgewell/trace-mapping";
import { isSameOrigin, mapOf, read, readMap } from "./devServer";

export type Script = {
  code?: string;
  /** It has the files as they are now. */
  map?: TraceMap;
  /** The map of the code that the page runs, where that can be had. */
  running?: TraceMap;
};

const SERVER_FRAME = /^(?:about|rsc):\/\/React\/[^/]+\/(.*?)(?:\?\d+)?$/;
const loadedBundles = new Map<string, TraceMap>();

/** The script that a stack's frame names. */
export async function readScript(url: string, deadline: AbortSignal): Promise<Script> {
  const next = document.querySelector<HTMLScriptElement>('script[src*="/_next/static/"]');
  if (!next) return isSameOrigin(url) ? readServed(url, deadline) : {};

  // Next has the maps of what the browser can't fetch: server components, webpack's modules and hot updates.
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

  // An edit to one file of a bundle moves the others, while the page goes on running the bundle that it loaded.
  if (load.decodedBodySize === new Blob([code]).size) loadedBundles.set(url, map);
  return { code, map, running: loadedBundles.get(url) };
}

/** Where Next may build, since it knows a hot update only by its place on disk. It answers 204 for a wrong one. */
function buildFolders(map: TraceMap | undefined) {
  const parts = map?.resolvedSources.find((source) => source.startsWith("file://"))?.split("/") ?? [];
  const folders = parts.map((_, length) => parts.slice(0, length).join("/")).slice(4);
  return folders.reverse().flatMap((folder) => [`${folder}/.next/dev`, `${folder}/.next`]);
}
