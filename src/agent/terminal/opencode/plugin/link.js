// A plugin's connection to Longleash: JSON-RPC over the socket beside this file, with one message on each line.

import { readFileSync, unlinkSync } from "node:fs";
import { createConnection } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

// Images can be larger than a line may be, and Longleash doesn't show them.
const withoutImages = (key, value) => (key === "url" && String(value).startsWith("data:") ? "data:" : value);

export const causeOf = (error) => error?.data?.message ?? error?.message ?? JSON.stringify(error);

/**
 * Connects as `side`, and answers Longleash's requests with `methods`. The key can be read only once, so in an OpenCode
 * that the agent has started this gives nothing, and the plugin does nothing.
 */
export async function connect(side, methods = {}) {
  let key;
  try {
    key = readFileSync(beside(`${side}.key`), "utf8");
    unlinkSync(beside(`${side}.key`));
  } catch {
    return undefined;
  }
  const socket = createConnection(beside("socket"));
  const waiting = new Map();
  let lastId = 0;
  const send = (message) =>
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", ...message }, withoutImages)}\n`);
  const notify = (method, params) => void send({ method, params });
  // Without Longleash the answer is undefined, and OpenCode goes on by itself.
  const request = (method, params) =>
    new Promise((resolve) => {
      if (socket.destroyed) return resolve(undefined);
      waiting.set(++lastId, resolve);
      send({ id: lastId, method, params });
    });

  socket.on("error", () => {});
  socket.on("close", () => waiting.forEach((resolve) => resolve(undefined)));
  const lines = createInterface({ input: socket });
  lines.on("error", () => {});
  lines.on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!method) {
      waiting.get(id)?.(result);
      return waiting.delete(id);
    }
    const outcome = await (async () => methods[method](params))().then(
      (result) => ({ result: result ?? null }),
      (error) => ({ error: { code: -32603, message: causeOf(error) } }),
    );
    if (id !== undefined) send({ id, ...outcome });
  });
  const setup = await request("hello", { key });
  return setup && { notify, request, setup };
}
