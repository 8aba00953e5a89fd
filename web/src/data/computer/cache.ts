import { createStore, delMany, get, keys, set } from "idb-keyval";
import { pairings } from "../pairings";

// What the app last saw of each computer, to show while it can't be reached. A browser may forbid
// storage or have it full, and nothing is then remembered.

const store = createStore("longleash-cache", "entries");
/** Each build has its own file name, and another build may have stored other shapes. */
const BUILD = import.meta.url;

export async function readCache<T>(device: string, name: string): Promise<T | undefined> {
  try {
    const entry = await get(`${device}/${name}`, store);
    if (!entry || entry.build === BUILD) return entry?.value;
    // Nothing would ever read or replace the rest of what that build stored.
    await deleteCached(device);
    return undefined;
  } catch {
    return undefined;
  }
}

export async function writeCache(device: string, name: string, value: unknown) {
  // A late write must not bring back what was erased.
  if (!pairings.peek().some((paired) => paired.device === device)) return;
  try {
    await set(`${device}/${name}`, { build: BUILD, value }, store);
  } catch {}
}

/** The rest of each entry's name that begins with `start`. */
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

/** Drops every entry whose name begins with `start`. */
export async function deleteCached(device: string, start = "") {
  const found = (await cachedUnder(device, start)).map((rest) => `${device}/${start}${rest}`);
  try {
    await delMany(found, store);
  } catch {}
}
