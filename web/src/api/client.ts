import { setToken, token } from "./token";
import type {
  AgentList,
  Announcement,
  ApprovalList,
  AuditPage,
  Changes,
  DaemonInfo,
  Delivery,
  DeviceList,
  Diagnosis,
  FileDiff,
  Folders,
  ListedRule,
  OwnSessionList,
  Pairing,
  PolicyView,
  Released,
  Reply,
  Rule,
  Session,
  SessionList,
  Transcript,
  Undone,
  UndoPreview,
  WorktreeState,
} from "./types";

const TIMEOUT_MS = 20_000;
/** For a request that waits for git, or for an agent to start or end. The daemon's own limits come first. */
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

export async function send(method: string, path: string, signal: AbortSignal, body?: object) {
  const used = token.peek();
  const headers = new Headers();
  if (used) headers.set("Authorization", `Bearer ${used}`);
  if (body) headers.set("Content-Type", "application/json");
  const response = await fetch(path, {
    method,
    headers,
    signal,
    cache: "no-store",
    body: JSON.stringify(body),
  });
  if (response.ok) return response;

  // A proxy's error page is no JSON, so it throws here and can't sign the device out.
  const { error } = await response.json();
  if (error.code === "unauthorized" && token.peek() === used) setToken(null);
  throw new ApiError(error.code, error.message);
}

async function request<T = void>(
  method: string,
  path: string,
  body?: object,
  timeoutMs = TIMEOUT_MS,
): Promise<T> {
  const response = await send(method, path, AbortSignal.timeout(timeoutMs), body);
  const text = await response.text();
  return text ? JSON.parse(text) : (undefined as T);
}

const slowRequest = <T = void>(method: string, path: string, body?: object) =>
  request<T>(method, path, body, SLOW_TIMEOUT_MS);

const agent = (id: string) => `/v1/agents/${encodeURIComponent(id)}`;
const session = (id: string) => `/v1/sessions/${encodeURIComponent(id)}`;

export const api = {
  daemon: () => request<DaemonInfo>("GET", "/v1/daemon"),
  turnOnLan: () => request<DaemonInfo>("POST", "/v1/daemon/lan"),
  agents: () => request<AgentList>("GET", "/v1/agents"),
  doctor: (id: string, cwd?: string) => slowRequest<Diagnosis>("POST", `${agent(id)}/doctor`, { cwd }),
  ownSessions: (id: string) => slowRequest<OwnSessionList>("GET", `${agent(id)}/sessions`),
  folders: (path?: string) => request<Folders>("GET", withQuery("/v1/folders", { path })),

  sessions: (limit: number, before: SessionList["next"]) =>
    request<SessionList>("GET", withQuery("/v1/sessions", { limit, before })),
  createSession: (agent: string, cwd: string, how: { adopt?: string; worktree?: boolean } = {}) =>
    request<Session>(
      "POST",
      "/v1/sessions",
      { agent, cwd, ...how },
      how.worktree ? SLOW_TIMEOUT_MS : TIMEOUT_MS,
    ),
  deleteSession: (id: string, worktree?: "keep" | "discard") =>
    slowRequest("DELETE", withQuery(session(id), { worktree })),
  session: (id: string) => request<Session>("GET", session(id)),
  transcript: (id: string, before?: number) =>
    request<Transcript>("GET", withQuery(`${session(id)}/transcript`, { before })),
  prompt: (id: string, prompt: { id: string; text: string }, delivery: Delivery) =>
    request("POST", `${session(id)}/prompts`, {
      ...prompt,
      steer: delivery === "steer",
      interrupt: delivery === "interrupt",
    }),
  cancel: (id: string) => request("POST", `${session(id)}/cancel`),
  continue: (id: string) => request("POST", `${session(id)}/continue`),
  stop: (id: string) => request("POST", `${session(id)}/stop`),
  release: (id: string) => slowRequest<Released>("POST", `${session(id)}/release`),
  choose: (id: string, option: string, value: string) =>
    request("POST", `${session(id)}/options`, { id: option, value }),

  approvals: () => request<ApprovalList>("GET", "/v1/approvals"),
  answer: (id: string, reply: Reply) => request("POST", `/v1/approvals/${id}`, reply),

  policy: () => request<PolicyView>("GET", "/v1/policy"),
  addRule: (rule: Rule) => request<ListedRule>("POST", "/v1/policy/rules", rule),
  removeRule: (id: string) => request("DELETE", `/v1/policy/rules/${encodeURIComponent(id)}`),
  audit: (session: string | undefined, limit: number, before?: AuditPage["next"]) =>
    request<AuditPage>("GET", withQuery("/v1/audit", { session, limit, before })),
  announcements: (after: number) =>
    request<{ events: Announcement[] }>("GET", withQuery("/v1/announcements", { after })),

  changes: (id: string, turn?: string) =>
    slowRequest<Changes>("GET", withQuery(`${session(id)}/changes`, { turn })),
  diff: (id: string, turn: string | undefined, path: string) =>
    slowRequest<FileDiff>("GET", withQuery(`${session(id)}/diff`, { turn, path })),
  previewUndo: (id: string, turn: string) =>
    slowRequest<UndoPreview>("GET", withQuery(`${session(id)}/undo`, { turn })),
  undo: (id: string, turn: string, paths: string[]) =>
    slowRequest<Undone>("POST", `${session(id)}/undo`, { turn, paths }),
  worktree: (id: string) => slowRequest<WorktreeState>("GET", `${session(id)}/worktree`),
  removeWorktree: (id: string, discard: boolean) =>
    slowRequest("DELETE", withQuery(`${session(id)}/worktree`, { discard: String(discard) })),

  createPairing: () => request<Pairing>("POST", "/v1/pairings"),
  pair: (code: string, name: string) => request<{ token: string }>("POST", "/v1/pair", { code, name }),
  devices: () => request<DeviceList>("GET", "/v1/devices"),
  revoke: (id: string) => request("DELETE", `/v1/devices/${id}`),
};
