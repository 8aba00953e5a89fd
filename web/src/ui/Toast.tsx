import { signal } from "@preact/signals";
import { loadDictionary } from "./i18n";

const SHOWN_MS = 6_000;
const message = signal("");
let timer: number | undefined;

export function toast(text: string) {
  message.value = text;
  clearTimeout(timer);
  timer = setTimeout(() => {
    message.value = "";
  }, SHOWN_MS);
}

/** For code that starts with the app, and may have news before the dictionary has loaded. */
export const toastOnceLoaded = (text: () => string) => loadDictionary().then(() => toast(text()));

export function Toast() {
  return (
    <div class="toast" role="status">
      {message.value && <p>{message.value}</p>}
    </div>
  );
}
