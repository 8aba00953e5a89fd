// Web storage that never throws. If the browser forbids it or it is full, state lasts only until the page closes.

type Area = "localStorage" | "sessionStorage";

export function load(key: string, area: Area = "localStorage"): string | null {
  try {
    return globalThis[area].getItem(`longleash.${key}`);
  } catch {
    return null;
  }
}

/** Damaged JSON reads as null. Much of it is read at start-up, where an exception would leave a blank page. */
export function loadJson<T>(key: string, area?: Area): T | null {
  try {
    return JSON.parse(load(key, area) ?? "null");
  } catch {
    return null;
  }
}

/** Lists the stored keys that start with `prefix`, with the prefix removed. */
export function keysUnder(prefix: string): string[] {
  const start = `longleash.${prefix}`;
  try {
    return Object.keys(localStorage).flatMap((key) => (key.startsWith(start) ? key.slice(start.length) : []));
  } catch {
    return [];
  }
}

export function save(key: string, value: string | null, area: Area = "localStorage") {
  try {
    if (value === null) globalThis[area].removeItem(`longleash.${key}`);
    else globalThis[area].setItem(`longleash.${key}`, value);
  } catch {}
}

export function isStorageForbidden() {
  try {
    return !localStorage;
  } catch {
    return true;
  }
}
