const permitted = new Set([location.origin]);

/**
 * Adds a Content-Security-Policy that lets the page connect only to its paired computers. The daemon's own policy can't
 * do this, because only the page knows them. A policy can't be loosened, so adding a computer needs a reload.
 */
export function permitOnly(addresses: string[]) {
  for (const address of addresses) permitted.add(address);
  const sources = [...permitted].flatMap((address) => [address, address.replace(/^http/, "ws")]);
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  // CSP has no syntax for IPv6 addresses. Only the page's own origin can be one, and 'self' covers that.
  policy.content = `connect-src 'self' ${sources.filter((source) => !source.includes("[")).join(" ")}`;
  document.head.append(policy);
}

export const isPermitted = (address: string) => permitted.has(address);
