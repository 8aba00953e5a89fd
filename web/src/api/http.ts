import createClient, { type ClientPathsWithMethod, type RequestBodyOption } from "openapi-fetch";
import type { paths } from "../../openapi";
import { hedged } from "./hedged";
import { parseJson, writeJson } from "./json";
import type { ErrorBody, Wording } from "./types";

const TIMEOUT_MS = 20_000;
/** The timeout of a request that waits for git, a large file or an agent. The daemon's own limits are shorter. */
const SLOW_TIMEOUT_MS = 600_000;

/** An error response from the daemon. Any other error from a request means that the daemon wasn't reached. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    /** For some codes, what the message is about. */
    readonly values: Record<string, string> = {},
    readonly wording?: Wording | null,
  ) {
    super(message);
  }
}

export const isApiError = (error: unknown, code: string) => error instanceof ApiError && error.code === code;

/** The daemon that requests go to, and how they are sent. */
export interface HttpTarget {
  address: string;
  token?: string;
  onUnauthorized?(): void;
  /** Aborts every request to this target. */
  signal?: AbortSignal;
  /** Sends a request again after this long without a response. Set it only if requests are safe to repeat. */
  repeatAfterMs?: number;
  /** Lets a request finish after the page has closed. */
  keepalive?: boolean;
}

type Method = "get" | "post" | "put" | "patch" | "delete";
type Path<M extends Method> = ClientPathsWithMethod<typeof client, M>;
/** The generated types describe a binary body as an array of numbers, but we send it as a `Blob`. */
type Body<Operation> = Operation extends { requestBody: { content: { "application/octet-stream": unknown } } }
  ? { body: Blob }
  : RequestBodyOption<Operation>;
/** `slow` selects the long timeout. A request with its own `signal` has no timeout. */
type Limit = { slow?: boolean; signal?: AbortSignal };
/** A route's `path` and `query` parameters and its `body`, as the OpenAPI document declares them. */
type Options<Operation> = Operation extends { parameters: infer Parameters }
  ? Parameters & Body<Operation> & Limit
  : never;
/** The options may be left out if the route requires none. */
type Rest<Operation> = Limit extends Options<Operation> ? [Options<Operation>?] : [Options<Operation>];
/** The JSON of a route's successful responses. It includes `undefined` if one of them has no body. */
type Success<Operation> = Operation extends { responses: infer All } ? Json<All[keyof All & number]> : never;
type Json<Response> = Response extends { content: { "application/json": infer Value } } ? Value : undefined;

const client = createClient<paths>({
  cache: "no-store",
  bodySerializer: (body: unknown) => (body instanceof Blob ? body : writeJson(body)),
  // The default throws on half an emoji, which a search field can hold.
  querySerializer: (query) => {
    const given = Object.entries(query ?? {}).filter(([, value]) => value != null);
    return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  },
});
/** TypeScript can't check a call whose path is generic, so the types are checked where `Http` is called. */
const request = client.request as (method: string, path: string, init: object) => Promise<Result>;
type Result = { response: Response; error?: Partial<ErrorBody> };

/** Sends requests to a daemon, type-checked against its OpenAPI document. Each request calls `target` anew. */
export class Http {
  constructor(readonly target: () => HttpTarget) {}

  /** Sends a request, and parses the response without rounding large numbers. */
  async json<M extends Method, P extends Path<M>>(method: M, path: P, ...options: Rest<paths[P][M]>) {
    const text = await (await this.send(method, path, ...options)).text();
    return (text ? parseJson(text) : undefined) as Success<paths[P][M]>;
  }

  async blob<P extends Path<"get">>(path: P, options: Options<paths[P]["get"]>) {
    return (await this.send("get", path, { ...options, slow: true })).blob();
  }

  /** Sends a request, and returns the successful response with its body unread. */
  async send<M extends Method, P extends Path<M>>(method: M, path: P, ...[options]: Rest<paths[P][M]>) {
    const { address, token, onUnauthorized, signal, repeatAfterMs, keepalive } = this.target();
    const { body, slow, signal: own, ...params }: Limit & { body?: unknown } = options ?? {};
    const limit = own ?? AbortSignal.timeout(slow ? SLOW_TIMEOUT_MS : TIMEOUT_MS);
    const headers = {
      Authorization: token ? `Bearer ${token}` : undefined,
      "Content-Type": body instanceof Blob ? "application/octet-stream" : undefined,
    };
    const init = { baseUrl: address, params, body, headers, keepalive, parseAs: "stream" };

    const { response, error } = await hedged(
      (signal) => request(method, path, { ...init, signal }),
      signal ? [limit, signal] : [limit],
      repeatAfterMs,
    );
    if (response.ok) return response;
    // A proxy's error page is not the daemon's JSON. It counts as a failed connection, and signs nobody out.
    if (!error?.error) throw new Error(`HTTP ${response.status}`);
    const { code, message, values, wording } = error.error;
    if (code === "unauthorized") onUnauthorized?.();
    throw new ApiError(code, message, values, wording);
  }
}
