import { type Signal, signal } from "@preact/signals";
import type { Attachment } from "../../api/types";
import { keysUnder, loadJson, save } from "../storage";

/** A file of a message that is not sent yet. */
export type DraftFile = Attachment & {
  /** The key of this browser's copy of the file. */
  copy?: string;
  /** The session doesn't have the file yet, so `id` is not the daemon's. */
  pending?: boolean;
};

export type Draft = {
  /** It changes with the content, so the daemon runs a draft only once even if two tabs send it. */
  id: string;
  text: string;
  files?: DraftFile[];
  /** A delayed prompt that is taken back from the outbox keeps its time. */
  notBefore?: string;
  /** The ids under which this message was sent before it was edited. Any of them may have arrived. */
  replaces?: string[];
};

/** The daemon takes no more ids than this in `replaces`. */
const MAX_VERSIONS = 100;

export function randomId() {
  // `crypto.randomUUID` is not available on plain HTTP.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export const newDraft = (text: string): Draft => ({ id: randomId(), text });

export const sessionsWithDrafts = () => keysUnder("draft.");

export const draftKey = (session: string) => `draft.${session}`;

/** The key of the draft that the next new session starts with. */
export const TASK_KEY = "task";

export const isEmpty = ({ text, files }: Draft) => !text && !files?.length;

export const latestVersions = (ids: string[]) => [...new Set(ids)].slice(-MAX_VERSIONS);

const byKey = new Map<string, Signal<Draft>>();

const read = (key: string) => loadJson<Draft>(key) ?? newDraft("");

// All tabs share each draft, and show the others' edits. None can then overwrite it unseen, or send a stale one.
addEventListener("storage", ({ key: changed }) => {
  for (const [key, draft] of byKey) if (changed === `longleash.${key}`) draft.value = read(key);
});
// A page that comes back from the browser's history has missed those events.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const [key, draft] of byKey) draft.value = read(key);
});

export function draftAt(key: string) {
  const draft = byKey.get(key) ?? signal(read(key));
  byKey.set(key, draft);
  return draft;
}

export function changeDraft(key: string, change: Partial<Draft>) {
  const draft = draftAt(key);
  const next = { ...draft.peek(), id: randomId(), ...change };
  save(key, isEmpty(next) ? null : JSON.stringify(next));
  draft.value = isEmpty(next) ? newDraft("") : next;
}

export const clearDraft = (key: string) => changeDraft(key, { text: "", files: [] });
