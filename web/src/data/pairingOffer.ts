import { signal } from "@preact/signals";

/** A pairing code, and the computer that it is for. */
export type PairingOffer = { address: string; code: string };

/** The code from a pairing link or a scanned QR code. It is cleared once it is used or turns out not to be needed. */
export const pairingOffer = signal<PairingOffer | null>(null);

/** Returns the origin of a typed or linked address, or null if it isn't a valid HTTP or HTTPS address. */
export function originOf(address: string) {
  try {
    const { protocol, origin } = new URL(address.includes("://") ? address : `https://${address}`);
    // The origin is put into a Content-Security-Policy, so it must not contain `*` or `;`.
    return /^https?:$/.test(protocol) && /^[\w.:/[\]-]+$/.test(origin) ? origin : null;
  } catch {
    return null;
  }
}

/** Parses a link from `longleash pair`: either `#pair=CODE`, or `#add=ADDRESS&code=CODE` for another computer. */
export function readOffer(link: string): PairingOffer | null {
  const [page = "", fragment] = link.split("#");
  const fields = new URLSearchParams(fragment);
  const added = fields.get("add");
  const address = originOf(added ?? page);
  const code = fields.get(added ? "code" : "pair");
  return address && code ? { address, code } : null;
}
