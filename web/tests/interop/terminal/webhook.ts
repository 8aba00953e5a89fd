import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { Daemon } from "../../support/daemon";

type Notification = { kind: string; session?: string };

/** Starts a server, and makes it the daemon's webhook. */
export async function startWebhook(daemon: Daemon) {
  const received: Notification[] = [];
  const server = createServer(async (request, response) => {
    received.push((await json(request)) as Notification);
    response.end();
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  appendFileSync(join(daemon.home, "config.toml"), `\n[webhook]\nurl = "${url}"\nformat = "json"\n`);
  return {
    /** The kind of each notification about a session, oldest first. */
    kinds: (session: string) => received.filter((it) => it.session === session).map(({ kind }) => kind),
    close: () => server.close(),
  };
}
