import { createStore, delMany, get, keys, set } from "idb-keyval";
import { pairings } from "../pairings";

// An IndexedDB cache of what the app last saw of each computer, to show while the computer is unreachable. Errors are
// ignored, because a browser may forbid storage or have no room left.

const store = createStore("longleash-cache", "entries");
/** Identifies this build, whose file name has a hash. Entries from another build may have a different shape. */
const BUILD = import.meta.url;

export async function readCache<T>(device: string, name: string): Promise<T | undefined> {
  try {
    const entry = await get(`${device}/${name}`, store);
    if (!entry || entry.build === BUILD) return entry?.value;
    // Delete the other build's remaining entries too, because nothing would ever read or replace them.
    await deleteCached(device);
    return undefined;
  } catch {
    return undefined;
  }
}

export async function writeCache(device: string, name: string, value: unknown) {
  // A write that arrives after the computer was unpaired must not bring its deleted cache back.
  if (!pairings.peek().some((paired) => paired.device === device)) return;
  try {
    await set(`${device}/${name}`, { build: BUILD, value }, store);
  } catch {}
}

/** Lists a computer's cache entries whose names begin with `start`, with that prefix removed. */
export async function cachedUnder(device: string, start: string) {
  const prefix = `${device}/${start}`;
  try {
    return (await keys<string>(store))
      .filter((key) => key.startsWith(prefix))
      .map((key) => key.slice(prefix.length));
  } catch {
    return [];
  }
}

/** Deletes a computer's cache entries whose names begin with `start`. */
export async function deleteCached(device: string, start = "") {
  const found = (await cachedUnder(device, start)).map((rest) => `${device}/${start}${rest}`);
  try {
    await delMany(found, store);
  } catch {}
}
