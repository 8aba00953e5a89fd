import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../support/daemon";

export const HAPROXY_CONFIG = join(REPOSITORY, "docs/relay/haproxy.cfg");
export const UNIT = readFileSync(join(REPOSITORY, "docs/relay/longleash-relay.service"), "utf8");

/** The unit's arguments, for a domain and a folder of credentials. */
export function unitArguments(domain: string, credentials: string) {
  const [, ...words] = UNIT.match(/^ExecStart=(.*)$/m)?.[1]?.split(" ") ?? [];
  return words.map((word) => word.replace("relay.example.com", domain).replace("%d", credentials));
}
