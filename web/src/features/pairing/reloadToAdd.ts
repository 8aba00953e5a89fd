import type { PairingOffer } from "../../data/pairingOffer";
import { loadJson, save } from "../../data/storage";

const KEY = "adding";

/** The computer that the person asked to add just before this load, until it has been tried. */
export const resumed = { offer: loadJson<PairingOffer>(KEY, "sessionStorage") };
save(KEY, null, "sessionStorage");

export function reloadToAdd(offer: PairingOffer) {
  // Unlike `save`, this throws if the browser refuses, so that no reload loses the offer.
  sessionStorage.setItem(`longleash.${KEY}`, JSON.stringify(offer));
  location.reload();
}
