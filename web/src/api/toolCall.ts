import { blockText, type Fields, fields, list, readable, text } from "./untrustedJson";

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
/** The keys in a tool call's `_meta` under which agents stream a command's output. Codex uses the first. */
const OUTPUT_KEYS = ["terminal_output_delta", "terminal_output"] as const;
/** A tool call keeps only this many characters from the end of its streamed output. */
const OUTPUT_CHARS = 65_536;

type ToolKind = (typeof KINDS)[number] | "other";
type ToolStatus = (typeof STATUSES)[number];
export type ToolDiff = { path: string; before: string; after: string };

/** `end` is the total number of characters that the command had printed by the end of `data`. */
type StreamedOutput = { data: string; end: number | undefined };

export interface ToolCall {
  kind: ToolKind;
  status: ToolStatus;
  title: string;
  command: string;
  /** The working directory that the call's input names, or "" if it names none. */
  cwd: string;
  paths: string[];
  diffs: ToolDiff[];
  /** The agent's description of the call, or the call's output. */
  content: string;
  input: unknown;
  output: unknown;
}

export function readToolCall(value: unknown): ToolCall {
  const call = fields(value);
  const input = fields(call.rawInput);
  const content = list(call.content).map(fields);
  const paths = list(call.locations).map((location) => text(fields(location).path));
  const texts = content.map((part) => blockText(part.content));
  const streamed = streamedOutput(call).data;
  const isRepeated = texts.some((text) => text !== "" && text.includes(streamed.trim()));
  return {
    kind: KINDS.find((kind) => kind === call.kind) ?? "other",
    status: STATUSES.find((status) => status === call.status) ?? "pending",
    title: text(call.title),
    command: commandLine(input.command),
    cwd: text(input.cwd),
    paths: [...new Set(paths)].filter(Boolean),
    diffs: content.filter((part) => part.type === "diff").map(readDiff),
    content: [...texts, isRepeated ? "" : streamed].filter(Boolean).join("\n"),
    input: call.rawInput,
    output: call.rawOutput,
  };
}

/** Applies an update to a tool call. Its non-null fields replace the old ones, but streamed output is appended. */
export function mergeToolCall(call: Fields, update: Fields): Fields {
  const stated = Object.entries(update).filter(([, value]) => value != null);
  const merged = { ...call, ...Object.fromEntries(stated) };
  const output = joinOutput(streamedOutput(call), streamedOutput(update));
  if (!output.data) return merged;
  const others = Object.entries(fields(merged._meta)).filter(
    ([key]) => !OUTPUT_KEYS.some((it) => it === key),
  );
  return { ...merged, _meta: { ...Object.fromEntries(others), [OUTPUT_KEYS[0]]: output } };
}

/** Reads the command output in `_meta`. An update holds one chunk, and a merged call holds all chunks so far. */
function streamedOutput(call: Fields): StreamedOutput {
  const outputs = OUTPUT_KEYS.map((key) => fields(fields(call._meta)[key]));
  const { data, end } = outputs.find((output) => text(output.data)) ?? {};
  return { data: text(data), end: typeof end === "number" ? end : undefined };
}

/** Appends a chunk of output. A chunk can arrive both in a transcript page and live, so any overlap is dropped. */
function joinOutput(known: StreamedOutput, newer: StreamedOutput): StreamedOutput {
  let { data: fresh, end = known.end } = newer;
  if (known.end !== undefined && newer.end !== undefined) {
    fresh = newer.end > known.end ? [...newer.data].slice(known.end - newer.end).join("") : "";
    end = Math.max(known.end, newer.end);
  }
  const data = known.data + fresh;
  return { data: data.length > OUTPUT_CHARS ? `…${data.slice(1 - OUTPUT_CHARS)}` : data, end };
}

/** Describes a tool call in one line, for lists. */
export function summarizeCall(call: ToolCall) {
  if (!call.command) return call.title || call.diffs[0]?.path || call.paths[0] || "";
  const line = `${call.command} ${commandLine(fields(call.input).args)}`.trimEnd();
  return call.kind !== "execute" && titleSaysMore(call) ? `${call.title}: ${line}` : line;
}

/** Whether the call's title adds anything, rather than repeating its command. */
export const titleSaysMore = ({ title, command }: ToolCall) =>
  title !== "" && title !== command && title !== `\`${command}\``;

function readDiff(diff: Fields): ToolDiff {
  return { path: text(diff.path), before: readable(diff.oldText), after: readable(diff.newText) };
}

function commandLine(command: unknown) {
  return Array.isArray(command) ? command.map((word) => quote(readable(word))).join(" ") : text(command);
}

/** Quotes an argument as a shell would, so that the user can see where each argument starts and ends. */
function quote(word: string) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
