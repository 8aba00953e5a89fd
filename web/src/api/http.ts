import { hedged } from "./hedged";
import { parseJson, writeJson } from "./json";

const TIMEOUT_MS = 20_000;
/** For a request that waits for git, a large file or an agent. The daemon's own limits come first. */
const SLOW_TIMEOUT_MS = 600_000;

/** A refusal by the daemon. Any other failure means that it wasn't reached. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export const isRefusal = (error: unknown, code: string) => error instanceof ApiError && error.code === code;

export function withQuery(path: string, query: Record<string, string | number | null | undefined>) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value != null) params.set(name, String(value));
  return `${path}?${params}`;
}

export const sessionPath = (id: string) => `/v1/sessions/${encodeURIComponent(id)}`;

export interface Target {
  address: string;
  token?: string;
  onUnauthorized?(): void;
  /** Ends every request. */
  signal?: AbortSignal;
  /** Asks again after this long with no answer, so only for requests that are safe to repeat. */
  repeatAfterMs?: number;
  /** Lets a request outlive the page. */
  keepalive?: boolean;
}

/** Requests to a daemon. Each goes to whichever `target` names when it is made. */
export class Http {
  constructor(readonly target: () => Target) {}

  json<T = void>(method: string, path: string, body?: object) {
    return this.send(method, path, AbortSignal.timeout(TIMEOUT_MS), body).then(parse<T>);
  }

  slow<T = void>(method: string, path: string, body?: object) {
    return this.send(method, path, AbortSignal.timeout(SLOW_TIMEOUT_MS), body).then(parse<T>);
  }

  upload<T>(path: string, file: Blob, signal = AbortSignal.timeout(SLOW_TIMEOUT_MS)) {
    return this.send("POST", path, signal, file).then(parse<T>);
  }

  async blob(path: string) {
    return (await this.send("GET", path, AbortSignal.timeout(SLOW_TIMEOUT_MS))).blob();
  }

  async send(method: string, path: string, limit: AbortSignal, content?: object) {
    const { address, token, onUnauthorized, signal, repeatAfterMs, keepalive } = this.target();
    const raw = content instanceof Blob;
    const body = raw ? content : content && writeJson(content);
    const headers = new Headers();
    if (token) headers.set("Authorization", `Bearer ${token}`);
    if (content) headers.set("Content-Type", raw ? "application/octet-stream" : "application/json");

    const response = await hedged(
      (signal) => fetch(address + path, { method, headers, body, signal, keepalive, cache: "no-store" }),
      signal ? [limit, signal] : [limit],
      repeatAfterMs,
    );
    if (response.ok) return response;

    // A proxy's error page is no JSON, so it throws here and can't sign the device out.
    const { error } = await response.json();
    if (error.code === "unauthorized") onUnauthorized?.();
    throw new ApiError(error.code, error.message);
  }
}

async function parse<T>(response: Response): Promise<T> {
  const text = await response.text();
  return text ? parseJson<T>(text) : (undefined as T);
}
