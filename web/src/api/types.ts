import type { components } from "../../openapi";

export type Schemas = components["schemas"];

export type Ability = Schemas["Ability"];
export type Action = Schemas["Action"];
export type Address = Schemas["Address"];
export type Agent = Schemas["Agent"];
export type AgentList = Schemas["AgentList"];
export type Approval = Schemas["Approval"];
export type ApprovalList = Schemas["ApprovalList"];
export type AuditEntry = Schemas["AuditEntry"];
export type AuditPage = Schemas["AuditPage"];
export type Candidate = Schemas["Candidate"];
export type ChangedFile = Schemas["ChangedFile"];
export type Changes = Schemas["Changes"];
export type Check = Schemas["Check"];
export type Counts = Schemas["Counts"];
export type DaemonInfo = Schemas["DaemonInfo"];
export type Decision = Schemas["Decision"];
export type Device = Schemas["Device"];
export type DeviceList = Schemas["DeviceList"];
export type Diagnosis = Schemas["Diagnosis"];
export type Event = Schemas["Event"];
export type FileDiff = Schemas["FileDiff"];
export type Folders = Schemas["Folders"];
export type Gate = Schemas["Gated"];
export type Kind = Schemas["Kind"];
export type ListedRule = Schemas["ListedRule"];
export type NewServer = Schemas["NewServer"];
export type OwnSession = Schemas["OwnSession"];
export type OwnSessionList = Schemas["OwnSessionList"];
export type Pairing = Schemas["Pairing"];
export type PolicyView = Schemas["PolicyView"];
export type QueuedPrompt = Schemas["QueuedPrompt"];
export type Released = Schemas["Released"];
export type Reply = Schemas["Reply"];
export type Rule = Schemas["Rule"];
export type Server = Schemas["McpServer"];
export type ServerCheck = Schemas["ServerCheck"];
export type Session = Schemas["Session"];
export type SessionList = Schemas["SessionList"];
export type SessionOption = Schemas["SessionOption"];
export type Site = Schemas["KnownSite"];
export type StartedBy = Schemas["StartedBy"];
export type Status = Schemas["Status"];
export type Transcript = Schemas["Transcript"];
export type TurnSummary = Schemas["TurnSummary"];
export type UndoFile = Schemas["UndoFile"];
export type UndoPreview = Schemas["UndoPreview"];
export type Undone = Schemas["Undone"];
export type Verdict = Schemas["Verdict"];
export type Why = Schemas["Why"];
export type Worktree = Schemas["Worktree"];
export type WorktreeState = Schemas["WorktreeState"];

export type Delivery = Extract<Event, { type: "prompt" }>["delivery"];
export type Announcement = Extract<
  Event,
  { type: "device_paired" | "agent_added" | "policy_changed" | "server_changed" | "tool_changed" }
>;
