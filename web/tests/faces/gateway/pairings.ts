import { test as base } from "@playwright/test";
import { Route, type Side } from "./route";

const SIDES = (["old", "new"] as const).flatMap((era) =>
  (["HTTP", "stdio"] as const).map((transport): Side => ({ era, transport })),
);

export interface Pairing {
  name: string;
  client: Side;
  server: Side;
}

export const PAIRINGS: Pairing[] = SIDES.flatMap((client) =>
  SIDES.map((server) => ({
    name: `${client.era} client on ${client.transport}, ${server.era} server on ${server.transport}`,
    client,
    server,
  })),
);

export const test = base.extend<{
  open: (pairing: Omit<Pairing, "name">, settings?: string) => Promise<Route>;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  open: async ({}, use, info) => {
    const routes: Route[] = [];
    await use(async ({ client, server }, settings) => {
      const route = new Route(client, server);
      routes.push(route);
      await route.open(settings);
      return route;
    });
    for (const route of info.status === info.expectedStatus ? [] : routes) {
      await info.attach("daemon", { body: route.daemon.log });
      await info.attach("server", { body: JSON.stringify(route.journal()) });
    }
    await Promise.all(routes.map((route) => route.close()));
  },
});
