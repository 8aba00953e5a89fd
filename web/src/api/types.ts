import type { components } from "../../openapi";

type Schemas = components["schemas"];

export type AgentAbility = Schemas["Ability"];
export type RuleAction = Schemas["Action"];
export type AddedAgent = Schemas["AddedAgent"];
export type Address = Schemas["Address"];
export type Agent = Schemas["Agent"];
export type AgentChange = Schemas["AgentChange"];
export type AgentForm = Schemas["AgentForm"];
export type Choice = Schemas["Choice"];
export type Wording = Schemas["Wording"];
export type WordingValue = Schemas["WordingValue"];
export type AgentList = Schemas["AgentList"];
export type AgentOption = Schemas["AgentOption"];
export type Approval = Schemas["Approval"];
export type Attachment = Schemas["Attachment"];
export type Attempt = Schemas["Attempt"];
export type Attention = Schemas["Attention"];
export type AuditEntry = Schemas["AuditEntry"];
export type AuditPage = Schemas["AuditPage"];
export type Branches = Schemas["RepositoryChoices"];
export type ServerCandidate = Schemas["Candidate"];
export type ChangedAgent = Schemas["ChangedAgent"];
export type ChangedServer = Schemas["ChangedServer"];
export type ChangedFile = Schemas["ChangedFile"];
export type Changes = Schemas["Changes"];
export type DoctorCheck = Schemas["Check"];
export type ChangeCounts = Schemas["Counts"];
export type DaemonInfo = Schemas["DaemonInfo"];
export type Decision = Schemas["Decision"];
export type Device = Schemas["Device"];
export type Diagnosis = Schemas["Diagnosis"];
export type ErrorBody = Schemas["Failure"];
export type Event = Schemas["Event"];
export type FenceBlock = Schemas["FenceBlock"];
export type FenceReport = Schemas["FenceReport"];
export type FormField = Schemas["Field"];
export type FileDiff = Schemas["FileDiff"];
export type FolderProject = Schemas["FolderProject"];
export type Folders = Schemas["Folders"];
export type Fork = Schemas["Fork"];
export type GatewayCall = Schemas["Gated"];
export type ToolKind = Schemas["Kind"];
export type ConsentRequest = Schemas["Knock"];
export type Job = Schemas["Job"];
export type JobRequest = Schemas["JobRequest"];
export type Leash = Schemas["Leash"];
export type ListedRule = Schemas["ListedRule"];
export type Memory = Schemas["Memory"];
export type MovePreview = Schemas["MovePreview"];
export type Secret = Schemas["ListedSecret"];
export type NewAgent = Schemas["NewAgent"];
export type NewComparison = Schemas["NewComparison"];
export type NewFork = Schemas["NewFork"];
export type NewPrompt = Schemas["NewPrompt"];
export type NewRewind = Schemas["NewRewind"];
export type NewServer = Schemas["NewServer"];
export type NewSession = Schemas["NewSession"];
export type AgentSession = Schemas["OwnSession"];
export type Pairing = Schemas["Pairing"];
export type PolicyView = Schemas["PolicyView"];
export type Project = Schemas["Project"];
export type ProjectChange = Schemas["ProjectChange"];
export type ProjectSuggestion = Schemas["Suggestion"];
export type Question = Schemas["Question"];
export type QueuedPrompt = Schemas["QueuedPrompt"];
export type QuotaWindow = Schemas["QuotaWindow"];
export type DeliveryReceipt = Schemas["Receipt"];
export type ReleasedSession = Schemas["Released"];
export type ApprovalReply = Schemas["Reply"];
export type Resolution = Schemas["Resolution"];
export type Rule = Schemas["Rule"];
export type SearchHit = Schemas["SearchHit"];
export type Server = Schemas["McpServer"];
export type ServerChange = Schemas["ServerChange"];
export type ServerCheck = Schemas["ServerCheck"];
export type SavedServer = Schemas["ServerForm"];
export type Obstacle = Schemas["TerminalObstacle"];
export type Session = Schemas["Session"];
export type SessionList = Schemas["SessionList"];
export type SessionOption = Schemas["SessionOption"];
export type ShipAction = Schemas["ShipAction"];
export type ShipFailure = Schemas["ShipFailure"];
export type ShipFile = Schemas["ShipFile"];
export type Shipment = Schemas["Shipment"];
export type ShipPlan = Schemas["ShipPlan"];
export type NewShipment = Schemas["NewShipment"];
export type WidgetSite = Schemas["KnownSite"];
export type SlashCommand = Schemas["SlashCommand"];
export type StartedBy = Schemas["StartedBy"];
export type SessionStatus = Schemas["Status"];
export type Subscription = Schemas["Subscription"];
export type Transcript = Schemas["Transcript"];
export type Transfer = Schemas["Transfer"];
export type TurnSummary = Schemas["TurnSummary"];
export type UncommittedFile = Schemas["UncommittedFile"];
export type UndoFile = Schemas["UndoFile"];
export type Usage = Schemas["Usage"];
export type UsageLimit = Schemas["UsageLimit"];
export type Verdict = Schemas["Verdict"];
export type VerdictCode = Schemas["Why"];
export type Widening = Schemas["Widening"];
export type WidgetInfo = Schemas["WidgetInfo"];
export type WorktreeMove = Schemas["WorktreeMove"];
export type WorktreeState = Schemas["WorktreeState"];

export type WidgetProvider = WidgetInfo["providers"][number];
export type Delivery = Extract<Event, { type: "prompt" }>["delivery"];
export type Announcement = Extract<
  Event,
  {
    type:
      | "device_paired"
      | "agent_added"
      | "leash_changed"
      | "policy_changed"
      | "project_changed"
      | "server_changed"
      | "tool_changed";
  }
>;
