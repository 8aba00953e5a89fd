import { createStore, delMany, get, keys, set } from "idb-keyval";
import { pairings } from "./pairings";

// What the app last saw of each computer, to show while it can't be reached. A browser may forbid
// storage or have it full, and nothing is then remembered.

const store = createStore("longleash-cache", "entries");
/** Each build has its own file name, and another build may have stored other shapes. */
const BUILD = import.meta.url;

export async function recall<T>(device: string, name: string): Promise<T | undefined> {
  try {
    const entry = await get(`${device}/${name}`, store);
    return entry?.build === BUILD ? entry.value : undefined;
  } catch {
    return undefined;
  }
}

export async function remember(device: string, name: string, value: unknown) {
  // A late write must not bring back what was erased.
  if (!pairings.peek().some((paired) => paired.device === device)) return;
  try {
    await set(`${device}/${name}`, { build: BUILD, value }, store);
  } catch {}
}

/** Drops every entry whose name begins with `start`. */
export async function forgetCached(device: string, start = "") {
  try {
    const found = (await keys<string>(store)).filter((key) => key.startsWith(`${device}/${start}`));
    await delMany(found, store);
  } catch {}
}
