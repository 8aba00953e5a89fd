import { type Http, sessionPath, withQuery } from "./http";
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
  Schemas,
  Session,
  SessionList,
  Site,
  Transcript,
  Undone,
  UndoPreview,
  WorktreeState,
} from "./types";

const agentPath = (id: string) => `/v1/agents/${encodeURIComponent(id)}`;

type NewPrompt = {
  id: string;
  text: string;
  attachments?: string[];
  context?: object;
  permissionMode?: string;
};

export type Api = ReturnType<typeof routes>;

export const routes = (http: Http) => ({
  daemon: () => http.json<DaemonInfo>("GET", "/v1/daemon"),
  turnOnLan: () => http.json<DaemonInfo>("POST", "/v1/daemon/lan"),
  agents: () => http.json<AgentList>("GET", "/v1/agents"),
  doctor: (id: string, cwd?: string) => http.slow<Diagnosis>("POST", `${agentPath(id)}/doctor`, { cwd }),
  ownSessions: (id: string) => http.slow<OwnSessionList>("GET", `${agentPath(id)}/sessions`),
  folders: (path?: string) => http.json<Folders>("GET", withQuery("/v1/folders", { path })),

  sessions: (limit: number, before: SessionList["next"]) =>
    http.json<SessionList>("GET", withQuery("/v1/sessions", { limit, before })),
  createSession: (agent: string, cwd: string, how: { adopt?: string; worktree?: boolean } = {}) =>
    http[how.worktree ? "slow" : "json"]<Session>("POST", "/v1/sessions", { agent, cwd, ...how }),
  deleteSession: (id: string, worktree?: "keep" | "discard") =>
    http.slow("DELETE", withQuery(sessionPath(id), { worktree })),
  session: (id: string) => http.json<Session>("GET", sessionPath(id)),
  transcript: (id: string, before?: number) =>
    http.json<Transcript>("GET", withQuery(`${sessionPath(id)}/transcript`, { before })),
  prompt: (id: string, prompt: NewPrompt, delivery: Delivery) =>
    http.json("POST", `${sessionPath(id)}/prompts`, {
      ...prompt,
      steer: delivery === "steer",
      interrupt: delivery === "interrupt",
    }),
  cancel: (id: string) => http.json("POST", `${sessionPath(id)}/cancel`),
  continue: (id: string) => http.json("POST", `${sessionPath(id)}/continue`),
  stop: (id: string) => http.json("POST", `${sessionPath(id)}/stop`),
  release: (id: string) => http.slow<Released>("POST", `${sessionPath(id)}/release`),
  choose: (id: string, option: string, value: string) =>
    http.json("POST", `${sessionPath(id)}/options`, { id: option, value }),

  approvals: () => http.json<ApprovalList>("GET", "/v1/approvals"),
  answer: (id: string, reply: Reply) => http.json("POST", `/v1/approvals/${id}`, reply),

  policy: () => http.json<PolicyView>("GET", "/v1/policy"),
  addRule: (rule: Rule) => http.json<ListedRule>("POST", "/v1/policy/rules", rule),
  removeRule: (id: string) => http.json("DELETE", `/v1/policy/rules/${encodeURIComponent(id)}`),
  audit: (session: string | undefined, risky: boolean, limit: number, before?: AuditPage["next"]) =>
    http.json<AuditPage>(
      "GET",
      withQuery("/v1/audit", { session, risky: risky ? "true" : null, limit, before }),
    ),
  announcements: (after: number) =>
    http.json<{ events: Announcement[] }>("GET", withQuery("/v1/announcements", { after })),

  changes: (id: string, turn?: string) =>
    http.slow<Changes>("GET", withQuery(`${sessionPath(id)}/changes`, { turn })),
  diff: (id: string, turn: string | undefined, path: string) =>
    http.slow<FileDiff>("GET", withQuery(`${sessionPath(id)}/diff`, { turn, path })),
  previewUndo: (id: string, turn: string) =>
    http.slow<UndoPreview>("GET", withQuery(`${sessionPath(id)}/undo`, { turn })),
  undo: (id: string, turn: string, paths: string[], whole: string[]) =>
    http.slow<Undone>("POST", `${sessionPath(id)}/undo`, { turn, paths, whole }),
  folderState: (id: string) => http.json<Schemas["FolderState"]>("GET", `${sessionPath(id)}/folder`),
  move: (id: string, path: string) => http.slow<Session>("POST", `${sessionPath(id)}/folder`, { path }),
  worktree: (id: string) => http.slow<WorktreeState>("GET", `${sessionPath(id)}/worktree`),
  removeWorktree: (id: string, discard: boolean) =>
    http.slow("DELETE", withQuery(`${sessionPath(id)}/worktree`, { discard: String(discard) })),

  push: () => http.json<Schemas["PushInfo"]>("GET", "/v1/push"),
  subscribe: (subscription: Schemas["Subscription"]) => http.json("PUT", "/v1/push", subscription),
  unsubscribe: () => http.json("DELETE", "/v1/push"),
  testPush: () => http.slow<Schemas["Receipt"]>("POST", "/v1/push/test"),
  testWebhook: () => http.slow<Schemas["Receipt"]>("POST", "/v1/webhook/test"),

  createPairing: () => http.json<Pairing>("POST", "/v1/pairings"),
  pair: (code: string, name: string) =>
    http.json<{ token: string; deviceId: string }>("POST", "/v1/pair", { code, name }),
  devices: () => http.json<DeviceList>("GET", "/v1/devices"),
  allowWidget: (code: string) => http.json<Site>("POST", "/v1/widget/consent", { code }),
  /** `keep` names those of the devices and tokens that it made which go on working. */
  revoke: (id: string, keep: string[] | "all") => http.json("DELETE", `/v1/devices/${id}?keep=${keep}`),
});
