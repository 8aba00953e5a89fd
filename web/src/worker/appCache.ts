/** The build fills this in with the paths of the app's files and a hash of their contents. */
declare const BUILD: { id: string; paths: string[] };

const { id, paths } = BUILD;
const CACHE = `longleash-${id}`;

export async function cacheThisBuild() {
  await (await caches.open(CACHE)).addAll(paths);
}

export async function dropOlderBuilds() {
  for (const name of await caches.keys()) if (name !== CACHE) await caches.delete(name);
}

/** Serves the app from the cache first, so a bad network can't delay its start. A new build brings a new worker. */
export function serveFromCache(event: FetchEvent) {
  const { origin, pathname } = new URL(event.request.url);
  if (event.request.method !== "GET" || origin !== location.origin || !paths.includes(pathname)) return;
  const cached = caches.match(pathname, { cacheName: CACHE, ignoreVary: true });
  event.respondWith(cached.then((response) => response ?? fetch(event.request)));
}
