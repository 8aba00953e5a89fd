import { computed } from "@preact/signals";
import { pairings } from "./pairings";
import { load, save } from "./storage";

/**
 * Once paired, asks the browser not to evict this origin's storage, which holds the pairings and unsent messages.
 * Safari and Chrome decide silently, and may agree later, such as after the app is installed. So each start asks again.
 */
export function persistStorage() {
  computed(() => pairings.value.length > 0).subscribe(async (isPaired) => {
    // `navigator.storage` is missing on plain HTTP.
    if (!isPaired || !navigator.storage?.persist) return;
    // Firefox asks the user, who should see that question only once.
    if (navigator.userAgent.includes("Firefox/")) {
      if (load("askedToPersist")) return;
      save("askedToPersist", "yes");
    }
    await navigator.storage.persist().catch(() => {});
  });
}
