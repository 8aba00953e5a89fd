import { Http } from "../../api/http";
import { routes } from "../../api/routes";
import type { PairingOffer } from "../../data/pairingOffer";
import { addPairing } from "../../data/pairings";

/** Exchanges a pairing code for a token, and saves the paired computer. */
export async function pair({ address, code }: PairingOffer, name: string) {
  const { token, deviceId } = await routes(new Http(() => ({ address }))).pair(code, name);
  addPairing({ address, token, device: deviceId });
}
