import { signal } from "@preact/signals";

const query = matchMedia("(min-width: 960px)");

/** Whether there is room for two panes. */
export const isWideScreen = signal(query.matches);

query.addEventListener("change", () => {
  isWideScreen.value = query.matches;
});
