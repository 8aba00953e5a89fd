import { signal } from "@preact/signals";
import { loadJson, save } from "../../data/storage";

export const site = new URLSearchParams(location.search).get("site") ?? "";

export const keyOf = (name: string) => `widget.${site}.${name}`;

/** Creates a signal that is saved in `localStorage`, and shared with this site's panels in other tabs. */
export function storedSignal<T>(name: string, fallback: T) {
  const key = keyOf(name);
  const read = () => loadJson<T>(key) ?? fallback;
  let saved = read();
  const state = signal(saved);
  state.subscribe((value) => {
    if (value !== saved) save(key, value === null ? null : JSON.stringify(value));
    saved = value;
  });
  onSavedElsewhere(name, () => {
    saved = read();
    state.value = saved;
  });
  return state;
}

/** Calls `onSaved` when another tab saves the value called `name`. Returns a function that stops listening. */
function onSavedElsewhere(name: string, onSaved: () => void) {
  const listener = ({ key }: StorageEvent) => (key === null || key.endsWith(keyOf(name))) && onSaved();
  addEventListener("storage", listener);
  return () => removeEventListener("storage", listener);
}
