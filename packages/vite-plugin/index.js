import { AsyncLocalStorage } from "node:async_hooks";
import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";

const PATIENCE_MS = 30_000;

/** @type {typeof import("./index.d.ts").default} */
export default function longleash({ agent, cwd = ".", binary = "longleash" } = {}) {
  /**
   * Only a request tells by which name and port the browser knows the server, and Vite's HTML hook gets none.
   * @type {AsyncLocalStorage<string | undefined>}
   */
  const pageOrigin = new AsyncLocalStorage();

  return {
    name: "longleash",
    apply: "serve",

    configureServer(server) {
      server.middlewares.use((request, _, next) => pageOrigin.run(originOf(request), next));
    },

    // For each page, so that a reload also starts a daemon that has stopped.
    async transformIndexHtml(_, { server }) {
      const origin = pageOrigin.getStore();
      if (!origin || !server) return;
      const flags = [`--cwd=${resolve(server.config.root, cwd)}`, ...(agent ? [`--agent=${agent}`] : [])];
      try {
        const args = ["widget", "add", origin, "--json", ...flags];
        const { stdout } = await promisify(execFile)(binary, args, { timeout: PATIENCE_MS });
        const src = new URL(JSON.parse(stdout).script).href;
        return [{ tag: "script", attrs: { src, crossorigin: true }, injectTo: "head-prepend" }];
      } catch (error) {
        const cause = explain(/** @type {Failure} */ (error), binary);
        server.config.logger.warnOnce(`[longleash] The page is served without the widget. ${cause}`);
      }
    },
  };
}

/**
 * None for a visitor from another computer, whose `localhost` is not the daemon's.
 * @param {import("node:http").IncomingMessage} request
 */
function originOf({ headers, socket }) {
  const host = headers[":authority"] ?? headers.host;
  if (!host || !/^(::1$|(::ffff:)?127\.)/.test(socket.remoteAddress ?? "")) return undefined;
  const secure = "encrypted" in socket || headers["x-forwarded-proto"] === "https";
  return `${secure ? "https" : "http"}://${host}`;
}

/** @typedef {import("node:child_process").ExecFileException} Failure */

/**
 * @param {Failure} error
 * @param {string} binary
 */
function explain({ code, killed, stderr, message }, binary) {
  if (code === "ENOENT")
    return `\`${binary}\` was not found. Install Longleash, or give its path as the option \`binary\`.`;
  if (killed)
    return `\`${binary}\` did not answer in ${PATIENCE_MS / 1_000} s. Run \`longleash serve\` to see why.`;
  return stderr?.trim() || `\`${binary} widget add\` failed: ${message}`;
}
