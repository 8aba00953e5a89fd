// A browser may forbid storage or have it full. The app then works until the page closes.

export function load(key: string): string | null {
  try {
    return localStorage.getItem(`longleash.${key}`);
  } catch {
    return null;
  }
}

export function save(key: string, value: string | null) {
  try {
    if (value === null) localStorage.removeItem(`longleash.${key}`);
    else localStorage.setItem(`longleash.${key}`, value);
  } catch {}
}
