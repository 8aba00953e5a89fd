const permitted = new Set([location.origin]);

/**
 * The daemon's policy must admit any computer, since only the page knows which it has paired with.
 * This narrows it to those. A policy can't be widened again, so adding a computer takes a reload.
 */
export function permitOnly(addresses: string[]) {
  for (const address of addresses) permitted.add(address);
  const sources = [...permitted].flatMap((address) => [address, address.replace(/^http/, "ws")]);
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  // A policy has no way to write an IPv6 address, and only the page's own can be one.
  policy.content = `connect-src 'self' ${sources.filter((source) => !source.includes("[")).join(" ")}`;
  document.head.append(policy);
}

export const isPermitted = (address: string) => permitted.has(address);
