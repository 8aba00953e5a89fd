import { signal } from "@preact/signals";

const query = matchMedia("(min-width: 960px)");

/** Whether there is room for two panes. */
export const wide = signal(query.matches);

query.addEventListener("change", () => {
  wide.value = query.matches;
});
