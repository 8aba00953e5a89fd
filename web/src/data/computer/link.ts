import { computed } from "@preact/signals";
import { inView } from "./computers";

/** What the computer in view said of itself when it was last reached. */
export const daemon = computed(() => inView.value.info.value);
