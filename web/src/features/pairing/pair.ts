import { Http } from "../../api/http";
import { routes } from "../../api/routes";
import type { PairingOffer } from "../../data/pairingOffer";
import { addPairing } from "../../data/pairings";

/** Spends a code, and keeps the computer that it was for. */
export async function pair({ address, code }: PairingOffer, name: string) {
  const { token, deviceId } = await routes(new Http(() => ({ address }))).pair(code, name);
  addPairing({ address, token, device: deviceId });
}
