import { blockText, type Fields, fields, list, readable, text } from "./json";

const KINDS = [
  "read",
  "edit",
  "delete",
  "move",
  "search",
  "execute",
  "think",
  "fetch",
  "switch_mode",
] as const;
const STATUSES = ["pending", "in_progress", "completed", "failed"] as const;

export type ToolKind = (typeof KINDS)[number] | "other";
export type ToolStatus = (typeof STATUSES)[number];
export type FileDiff = { path: string; before: string; after: string };

export interface ToolCall {
  kind: ToolKind;
  status: ToolStatus;
  title: string;
  command: string;
  /** The folder that the call names for itself, if any. */
  cwd: string;
  paths: string[];
  diffs: FileDiff[];
  /** What the agent says about the call, or what the call printed. */
  content: string;
  input: unknown;
  output: unknown;
}

export function readToolCall(value: unknown): ToolCall {
  const call = fields(value);
  const input = fields(call.rawInput);
  const content = list(call.content).map(fields);
  const paths = list(call.locations).map((location) => text(fields(location).path));
  return {
    kind: KINDS.find((kind) => kind === call.kind) ?? "other",
    status: STATUSES.find((status) => status === call.status) ?? "pending",
    title: text(call.title),
    command: commandLine(input.command),
    cwd: text(input.cwd),
    paths: [...new Set(paths)].filter(Boolean),
    diffs: content.filter((part) => part.type === "diff").map(readDiff),
    content: content
      .map((part) => blockText(part.content))
      .filter(Boolean)
      .join("\n"),
    input: call.rawInput,
    output: call.rawOutput,
  };
}

/** A field that is present replaces the old one, and null changes nothing. */
export function mergeToolCall(call: Fields, update: Fields): Fields {
  return { ...call, ...Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)) };
}

/** The line that stands for a call in a list. */
export function summary(call: ToolCall) {
  if (!call.command) return call.title || call.diffs[0]?.path || call.paths[0] || "";
  const line = `${call.command} ${commandLine(fields(call.input).args)}`.trimEnd();
  return call.kind !== "execute" && titleSaysMore(call) ? `${call.title}: ${line}` : line;
}

/** Whether the title is more than the command over again. */
export const titleSaysMore = ({ title, command }: ToolCall) =>
  title !== "" && title !== command && title !== `\`${command}\``;

function readDiff(diff: Fields): FileDiff {
  return { path: text(diff.path), before: readable(diff.oldText), after: readable(diff.newText) };
}

function commandLine(command: unknown) {
  return Array.isArray(command) ? command.map((word) => quote(readable(word))).join(" ") : text(command);
}

/** Quoted as for a shell, so that the bounds of each argument can be seen. */
function quote(word: string) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
