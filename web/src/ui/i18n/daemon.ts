import { signal } from "@preact/signals";
import type { Wording, WordingValue } from "../../api/types";
import { formatTime, language, lookUp } from ".";

/** The daemon's sentences by their codes. English needs none, as the daemon's own messages are English. */
const sentences = signal<Record<string, string>>({});

/** The sentences are many and seldom shown, so the first screen doesn't wait for them. */
export async function loadDaemonSentences() {
  if (language !== "ko") return;
  // With no connection they may not load, and the daemon's English then serves.
  sentences.value = (await import("./ko/daemon.json").catch(() => null))?.default ?? {};
}

/** A message of the daemon's in the user's language, or in English if this release can't translate all of it. */
export function translated(message: string, wording?: Wording | null) {
  return (wording && translate(wording)) ?? message;
}

function translate(value: WordingValue): string | undefined {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return joined(value.map(translate));
  const { code, values = {} } = value;
  if (code === "moment" && typeof values.at === "string") return formatTime(values.at);
  // The odd pieces are the names that stood in braces.
  const pieces = lookUp(sentences.value, code)?.split(/\{(\w+)\}/);
  const filled = pieces?.map((piece, index) => (index % 2 ? values[piece] : piece));
  return filled && joined(filled.map((piece) => (piece === undefined ? piece : translate(piece))));
}

const joined = (parts: (string | undefined)[]) => (parts.includes(undefined) ? undefined : parts.join(""));
