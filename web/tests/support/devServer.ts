import { once } from "node:events";
import { createServer, type OutgoingHttpHeaders, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** Stands in for a project's dev server. Any path that it was not given is 404. */
export class DevServer {
  url = "";

  private readonly routes = new Map<string, RequestListener>([
    ["/favicon.ico", (_, response) => response.writeHead(204).end()],
  ]);
  private readonly server = createServer((request, response) => {
    const route = this.routes.get(new URL(request.url ?? "", this.url).pathname);
    if (route) route(request, response);
    else response.writeHead(404).end();
  });

  /** A later start takes the port of the first. */
  async start() {
    await once(this.server.listen(this.url ? Number(new URL(this.url).port) : 0, "127.0.0.1"), "listening");
    this.url = `http://localhost:${(this.server.address() as AddressInfo).port}`;
  }

  async stop() {
    if (!this.server.listening) return;
    this.server.close().closeAllConnections();
    await once(this.server, "close");
  }

  route(path: string, answer: RequestListener) {
    this.routes.set(path, answer);
  }

  serve(path: string, body: string, headers: OutgoingHttpHeaders = {}) {
    const type = { js: "text/javascript", css: "text/css" }[path.split(".").at(-1) ?? ""] ?? "text/html";
    this.route(path, (_, response) =>
      response.writeHead(200, { "Content-Type": `${type}; charset=utf-8`, ...headers }).end(body),
    );
  }
}

export const html = (body: string, head = "") =>
  `<!doctype html><html lang="en"><head><title>Shop</title>${head}</head><body>${body}</body></html>`;
