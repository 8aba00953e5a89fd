import { signal } from "@preact/signals";

const query = matchMedia("(min-width: 960px)");

/** Whether the window is wide enough to show the sidebar beside the screen. */
export const isWideScreen = signal(query.matches);

query.addEventListener("change", () => {
  isWideScreen.value = query.matches;
});
