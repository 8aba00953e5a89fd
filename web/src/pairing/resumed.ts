import type { Offer } from "./offer";

const KEY = "longleash.adding";

function take(): Offer | null {
  try {
    const saved = sessionStorage.getItem(KEY);
    sessionStorage.removeItem(KEY);
    return saved ? JSON.parse(saved) : null;
  } catch {
    return null;
  }
}

/** The computer that the person asked to add just before this load, until it has been tried. */
export const resumed = { offer: take() };

export function reloadToAdd(offer: Offer) {
  sessionStorage.setItem(KEY, JSON.stringify(offer));
  location.reload();
}
