import type { components } from "./schema";

type Schemas = components["schemas"];

export type Ability = Schemas["Ability"];
export type Address = Schemas["Address"];
export type Agent = Schemas["Agent"];
export type AgentList = Schemas["AgentList"];
export type Approval = Schemas["Approval"];
export type ApprovalList = Schemas["ApprovalList"];
export type Check = Schemas["Check"];
export type DaemonInfo = Schemas["DaemonInfo"];
export type Decision = Schemas["Decision"];
export type Device = Schemas["Device"];
export type DeviceList = Schemas["DeviceList"];
export type Diagnosis = Schemas["Diagnosis"];
export type Event = Schemas["Event"];
export type Folders = Schemas["Folders"];
export type OwnSession = Schemas["OwnSession"];
export type OwnSessionList = Schemas["OwnSessionList"];
export type Pairing = Schemas["Pairing"];
export type QueuedPrompt = Schemas["QueuedPrompt"];
export type Released = Schemas["Released"];
export type Session = Schemas["Session"];
export type SessionList = Schemas["SessionList"];
export type SessionOption = Schemas["SessionOption"];
export type Status = Schemas["Status"];
export type Transcript = Schemas["Transcript"];

export type SessionApproval = Approval & { session: string; agent: string; cwd: string };
export type Answer = Exclude<Decision, "cancelled">;
export type Delivery = Extract<Event, { type: "prompt" }>["delivery"];
