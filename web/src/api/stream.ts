import { send, withQuery } from "./client";
import { token } from "./token";
import type { Event } from "./types";

const OPEN_MS = 3_000;
const PING_MS = 10_000;
const REFUSALS_BEFORE_GIVING_UP = 2;

export type Cursor = { after: number; store: string; session?: string };

export interface Listener {
  /** The stream opened, or the daemon showed that it is still there. */
  alive(): void;
  event(event: Event): void;
}

/** Times in a row that a socket failed where plain HTTP worked, as on iOS with a self-signed certificate. */
let refusals = 0;

/** Reads the event stream until it ends or `signal` aborts. */
export async function readStream(cursor: Cursor, listener: Listener, signal: AbortSignal) {
  const path = withQuery("/v1/stream", cursor);
  if (refusals < REFUSALS_BEFORE_GIVING_UP && (await readSocket(path, listener, signal))) return;
  const response = await send("GET", path, signal);
  refusals++;
  await readServerSent(response, listener);
}

/** Settles when the socket is done, with whether it ever opened. */
function readSocket(path: string, listener: Listener, signal: AbortSignal) {
  return new Promise<boolean>((resolve) => {
    const url = location.origin.replace(/^http/, "ws") + path;
    const socket = new WebSocket(url, ["longleash", `bearer.${token.peek()}`]);
    let opened = false;
    let timer = setTimeout(finish, OPEN_MS);

    // A stalled socket can take minutes to report its own closing, so this doesn't wait for it.
    function finish() {
      clearTimeout(timer);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
      resolve(opened);
    }

    signal.addEventListener("abort", finish);
    socket.onclose = finish;
    socket.onopen = () => {
      opened = true;
      refusals = 0;
      clearTimeout(timer);
      timer = setInterval(() => socket.send("ping"), PING_MS);
      listener.alive();
    };
    socket.onmessage = ({ data }) => {
      listener.alive();
      if (data !== "pong") listener.event(JSON.parse(data));
    };
  }).catch(() => false);
}

async function readServerSent(response: Response, listener: Listener) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    listener.alive();
    const { value, done } = await reader.read();
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) listener.event(JSON.parse(line.slice(5)));
  }
}
