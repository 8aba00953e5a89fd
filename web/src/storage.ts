// A browser may forbid storage or have it full. The app then works until the page closes.

export function load(key: string): string | null {
  try {
    return localStorage.getItem(`longleash.${key}`);
  } catch {
    return null;
  }
}

/** The rest of each key that starts with `prefix`. */
export function keysUnder(prefix: string): string[] {
  const start = `longleash.${prefix}`;
  try {
    return Object.keys(localStorage).flatMap((key) => (key.startsWith(start) ? key.slice(start.length) : []));
  } catch {
    return [];
  }
}

export function save(key: string, value: string | null) {
  try {
    if (value === null) localStorage.removeItem(`longleash.${key}`);
    else localStorage.setItem(`longleash.${key}`, value);
  } catch {}
}
