import { signal } from "@preact/signals";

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

export function Toast() {
  return (
    <div class="toast" role="status">
      {message.value && <p>{message.value}</p>}
    </div>
  );
}
