import { signal } from "@preact/signals";

/** A pairing code, and the computer that it is for. */
export type PairingOffer = { address: string; code: string };

/** What the app was opened with, until it is spent or proves needless. */
export const pairingOffer = signal<PairingOffer | null>(null);

/** The origin that a typed or linked address means, if it is a web address. */
export function originOf(address: string) {
  try {
    const { protocol, origin } = new URL(address.includes("://") ? address : `https://${address}`);
    // The origin goes into a security policy, where `*` and `;` have meanings.
    return /^https?:$/.test(protocol) && /^[\w.:/[\]-]+$/.test(origin) ? origin : null;
  } catch {
    return null;
  }
}

/** Reads either link that `longleash pair` makes. */
export function readOffer(link: string): PairingOffer | null {
  const [page = "", fragment] = link.split("#");
  const fields = new URLSearchParams(fragment);
  const added = fields.get("add");
  const address = originOf(added ?? page);
  const code = fields.get(added ? "code" : "pair");
  return address && code ? { address, code } : null;
}
