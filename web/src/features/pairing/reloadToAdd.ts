import type { PairingOffer } from "../../data/pairingOffer";
import { loadJson, save } from "../../data/storage";

const KEY = "adding";

/** The computer that was being added when `reloadToAdd` reloaded the page. It is cleared after one attempt. */
export const resumed = { offer: loadJson<PairingOffer>(KEY, "sessionStorage") };
save(KEY, null, "sessionStorage");

export function reloadToAdd(offer: PairingOffer) {
  // Unlike `save`, this throws if storage is refused, so the page doesn't reload and lose the pairing code.
  sessionStorage.setItem(`longleash.${KEY}`, JSON.stringify(offer));
  location.reload();
}
