import type { Http } from "./http";
import type {
  ApprovalReply,
  Delivery,
  NewAgent,
  NewFork,
  NewPrompt,
  NewRewind,
  NewServer,
  Rule,
  Session,
  Subscription,
  WidgetProvider,
} from "./types";

export type Api = ReturnType<typeof routes>;

/** One function for each request that the app and the widget's panel make. A new route is added here. */
export const routes = (http: Http) => ({
  daemon: () => http.json("get", "/v1/daemon"),
  turnOnLan: () => http.json("post", "/v1/daemon/lan"),
  announcements: (after: number) => http.json("get", "/v1/announcements", { query: { after } }),
  folders: (path?: string) => http.json("get", "/v1/folders", { query: { path } }),
  usedFolders: () => http.json("get", "/v1/folders/used"),
  search: (q: string, before?: number) => http.json("get", "/v1/search", { query: { q, before } }),

  // Agents
  agents: () => http.json("get", "/v1/agents"),
  addAgent: (body: NewAgent) => http.json("post", "/v1/agents", { body }),
  doctor: (id: string, cwd?: string) =>
    http.json("post", "/v1/agents/{id}/doctor", { path: { id }, body: { cwd }, slow: true }),

  // Sessions
  sessions: (query: {
    limit: number;
    before?: number;
    archived?: "only";
    attention?: "only";
    cwd?: string;
  }) => http.json("get", "/v1/sessions", { query }),
  createSession: (agent: string, cwd: string) => http.json("post", "/v1/sessions", { body: { agent, cwd } }),
  session: (id: string) => http.json("get", "/v1/sessions/{id}", { path: { id } }),
  editSession: (id: string, body: { title?: string; archived?: boolean }) =>
    http.json("patch", "/v1/sessions/{id}", { path: { id }, body }),
  deleteSession: (id: string, worktree?: "keep" | "discard") =>
    http.json("delete", "/v1/sessions/{id}", { path: { id }, query: { worktree }, slow: true }),
  transcript: (id: string, before?: number) =>
    http.json("get", "/v1/sessions/{id}/transcript", { path: { id }, query: { before } }),
  exportSession: (id: string) => http.blob("/v1/sessions/{id}/export", { path: { id } }),
  /** Cancels the turn that `session` shows, and no later one. */
  cancel: ({ id, turn }: Session) =>
    http.json("post", "/v1/sessions/{id}/cancel", { path: { id }, query: { turn: turn ?? "" } }),
  stop: (id: string) => http.json("post", "/v1/sessions/{id}/stop", { path: { id } }),
  resume: (id: string, body: { text: string; notBefore?: string }) =>
    http.json("post", "/v1/sessions/{id}/resume", { path: { id }, body }),
  dismissAttention: (id: string) => http.json("delete", "/v1/sessions/{id}/attention", { path: { id } }),
  stopTask: (id: string, taskId: string) =>
    http.json("post", "/v1/sessions/{id}/tasks/{taskId}/stop", { path: { id, taskId } }),
  release: (id: string) => http.json("post", "/v1/sessions/{id}/release", { path: { id }, slow: true }),
  handOver: (id: string, agent: string) =>
    http.json("post", "/v1/sessions/{id}/handover", { path: { id }, body: { agent }, slow: true }),
  setOption: (id: string, option: string, value: string) =>
    http.json("post", "/v1/sessions/{id}/options", { path: { id }, body: { id: option, value } }),

  // Prompts and their queue
  prompt: (id: string, prompt: NewPrompt, delivery: Delivery) =>
    http.json("post", "/v1/sessions/{id}/prompts", {
      path: { id },
      body: { ...prompt, steer: delivery === "steer", interrupt: delivery === "interrupt" },
    }),
  editPrompt: (id: string, promptId: string, body: { text?: string; notBefore?: string | null }) =>
    http.json("patch", "/v1/sessions/{id}/prompts/{promptId}", { path: { id, promptId }, body }),
  removePrompt: (id: string, promptId: string) =>
    http.json("delete", "/v1/sessions/{id}/prompts/{promptId}", { path: { id, promptId } }),
  reorderQueue: (id: string, order: string[]) =>
    http.json("post", "/v1/sessions/{id}/queue", { path: { id }, body: { order } }),
  continueQueue: (id: string) => http.json("post", "/v1/sessions/{id}/continue", { path: { id } }),
  upload: (id: string, body: File, signal?: AbortSignal) =>
    http.json("post", "/v1/sessions/{id}/attachments", {
      path: { id },
      query: { name: body.name },
      body,
      signal,
      slow: true,
    }),
  attachment: (id: string, attachmentId: string) =>
    http.blob("/v1/sessions/{id}/attachments/{attachmentId}", { path: { id, attachmentId } }),
  slashCommands: (id: string) => http.json("get", "/v1/sessions/{id}/commands", { path: { id } }),
  findFiles: (id: string, q: string) =>
    http.json("get", "/v1/sessions/{id}/files", { path: { id }, query: { q } }),

  // Approvals and rules
  approvals: () => http.json("get", "/v1/approvals"),
  approval: (id: string) => http.json("get", "/v1/approvals/{id}", { path: { id } }),
  answer: (id: string, body: ApprovalReply) =>
    http.json("post", "/v1/approvals/{id}", { path: { id }, body }),
  policy: () => http.json("get", "/v1/policy"),
  addRule: (body: Rule) => http.json("post", "/v1/policy/rules", { body }),
  removeRule: (id: string) => http.json("delete", "/v1/policy/rules/{id}", { path: { id } }),
  audit: (session: string | undefined, risky: boolean, limit: number, before?: number) =>
    http.json("get", "/v1/audit", { query: { session, risky: risky || undefined, limit, before } }),

  // A session's changes, folder and worktree
  changes: (id: string, turn?: string) =>
    http.json("get", "/v1/sessions/{id}/changes", { path: { id }, query: { turn }, slow: true }),
  diff: (id: string, turn: string | undefined, path: string) =>
    http.json("get", "/v1/sessions/{id}/diff", { path: { id }, query: { turn, path }, slow: true }),
  previewUndo: (id: string, turn: string) =>
    http.json("get", "/v1/sessions/{id}/undo", { path: { id }, query: { turn }, slow: true }),
  undo: (id: string, turn: string, paths: string[], whole: string[]) =>
    http.json("post", "/v1/sessions/{id}/undo", { path: { id }, body: { turn, paths, whole }, slow: true }),
  fork: (id: string, body: NewFork) =>
    http.json("post", "/v1/sessions/{id}/fork", { path: { id }, body, slow: true }),
  previewRewind: (id: string, turn: string) =>
    http.json("get", "/v1/sessions/{id}/rewind", { path: { id }, query: { turn }, slow: true }),
  rewind: (id: string, body: NewRewind) =>
    http.json("post", "/v1/sessions/{id}/rewind", { path: { id }, body, slow: true }),
  folderState: (id: string) => http.json("get", "/v1/sessions/{id}/folder", { path: { id } }),
  move: (id: string, path: string) =>
    http.json("post", "/v1/sessions/{id}/folder", { path: { id }, body: { path }, slow: true }),
  worktree: (id: string) => http.json("get", "/v1/sessions/{id}/worktree", { path: { id }, slow: true }),
  removeWorktree: (id: string, discard: boolean) =>
    http.json("delete", "/v1/sessions/{id}/worktree", { path: { id }, query: { discard }, slow: true }),

  // MCP servers
  servers: () => http.json("get", "/v1/mcp/servers"),
  previewServer: (body: NewServer) => http.json("post", "/v1/mcp/preview", { body }),
  addServer: (body: NewServer) => http.json("post", "/v1/mcp/servers", { body }),
  importServers: (cwd: string | undefined, take: string[] = []) =>
    http.json("post", "/v1/mcp/import", { body: { cwd, take } }),
  removeServer: (name: string) => http.json("delete", "/v1/mcp/servers/{name}", { path: { name } }),
  checkServer: (name: string) =>
    http.json("post", "/v1/mcp/servers/{name}/check", { path: { name }, slow: true }),
  acceptTool: (name: string, tool: string, fingerprint: string) =>
    http.json("post", "/v1/mcp/servers/{name}/accept", { path: { name }, body: { tool, fingerprint } }),
  signIn: (name: string) => http.json("post", "/v1/mcp/servers/{name}/login", { path: { name }, slow: true }),
  awaitSignIn: (id: string, signal: AbortSignal) =>
    http.send("get", "/v1/mcp/logins/{id}", { path: { id }, signal }),
  signOut: (name: string) => http.json("delete", "/v1/mcp/servers/{name}/login", { path: { name } }),

  // Notifications
  push: () => http.json("get", "/v1/push"),
  subscribe: (body: Subscription) => http.json("put", "/v1/push", { body }),
  unsubscribe: () => http.json("delete", "/v1/push"),
  testPush: () => http.json("post", "/v1/push/test", { slow: true }),
  testWebhook: () => http.json("post", "/v1/webhook/test", { slow: true }),
  presence: (session: string | null) => http.json("post", "/v1/presence", { body: { session } }),

  // Devices
  createPairing: () => http.json("post", "/v1/pairings"),
  pair: (code: string, name: string) => http.json("post", "/v1/pair", { body: { code, name } }),
  devices: () => http.json("get", "/v1/devices"),
  renameDevice: (id: string, name: string) =>
    http.json("patch", "/v1/devices/{id}", { path: { id }, body: { name } }),
  /** Also revokes the devices and tokens that this device created, except those in `keep`. */
  revoke: (id: string, keep: string[] | "all") =>
    http.json("delete", "/v1/devices/{id}", { path: { id }, query: { keep: String(keep) } }),

  // The widget
  widget: () => http.json("get", "/v1/widget"),
  widgetSession: (clientSessionId: string, provider: WidgetProvider["id"], model?: string) =>
    http.json("post", "/v1/widget/session", { body: { clientSessionId, provider, model }, slow: true }),
  createWidgetToken: (id: string) => http.json("post", "/v1/widget/sites/{id}/token", { path: { id } }),
  requestConsent: (site: string) => http.json("post", "/v1/widget/knock", { body: { site } }),
  allowWidget: (code: string) => http.json("post", "/v1/widget/consent", { body: { code } }),
  /** Waits a while for the user's consent. The response has no token if the user hasn't consented yet. */
  claimWidgetToken: (secret: string) =>
    http.json("post", "/v1/widget/claim", { body: { secret }, slow: true }),
});
