import { createParser } from "eventsource-parser";
import { createQuerySerializer } from "openapi-fetch";
import type { Http, HttpTarget } from "./http";
import { parseJson } from "./json";
import type { Event } from "./types";

const MAX_SOCKET_FAILURES = 2;

type StreamCursor = { after: number; store: string; session?: string };

interface StreamListener {
  /** Called when the stream opens or receives data. Only a WebSocket passes `ping`, which asks for a pong. */
  alive(ping?: () => void): void;
  event(event: Event): void;
}

/** Reads a daemon's events over a WebSocket, and falls back on server-sent events where sockets fail. */
export class EventStream {
  /** How many times in a row a socket failed while HTTP worked, as on iOS with a self-signed certificate. */
  private socketFailures = 0;

  constructor(private http: Http) {}

  /** Makes the next read try a WebSocket again, because the device may now be on a network that allows them. */
  allowSocketRetry() {
    this.socketFailures = Math.min(this.socketFailures, MAX_SOCKET_FAILURES - 1);
  }

  /** Reads events until the stream ends or `signal` aborts. A socket gets `openMs` to open. */
  async read(cursor: StreamCursor, listener: StreamListener, signal: AbortSignal, openMs: number) {
    if (this.socketFailures < MAX_SOCKET_FAILURES) {
      if (await readSocket(this.http.target(), cursor, listener, signal, openMs)) {
        this.socketFailures = 0;
        return;
      }
    }
    const response = await this.http.send("get", "/v1/stream", { query: cursor, signal });
    this.socketFailures++;
    await readServerSent(response, listener);
  }
}

/** Reads events from a WebSocket until it closes. Resolves to whether it ever opened. */
function readSocket(
  target: HttpTarget,
  cursor: StreamCursor,
  listener: StreamListener,
  signal: AbortSignal,
  openMs: number,
) {
  return new Promise<boolean>((resolve) => {
    const url = `${target.address.replace(/^http/, "ws")}/v1/stream?${createQuerySerializer()(cursor)}`;
    const socket = new WebSocket(url, ["longleash", `bearer.${target.token}`]);
    const ping = () => socket.send("ping");
    const timer = setTimeout(finish, openMs);
    let opened = false;

    // A stalled socket can take minutes to fire `close`, so this resolves without waiting for that event.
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
      clearTimeout(timer);
      listener.alive(ping);
    };
    socket.onmessage = ({ data }) => {
      listener.alive(ping);
      if (data !== "pong") listener.event(parseJson(data));
    };
  }).catch(() => false);
}

async function readServerSent(response: Response, listener: StreamListener) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const parser = createParser({ onEvent: ({ data }) => listener.event(parseJson(data)) });
  while (reader) {
    // Any bytes show that the stream works, even a comment or the start of a long event.
    listener.alive();
    const { value, done } = await reader.read();
    if (done) return;
    parser.feed(value);
  }
}
