import type { Attachment } from "../../api/types";
import { keysUnder, loadJson, save } from "../storage";

/** The id is stored with the text, so that the daemon runs a draft only once even if two tabs send it. */
export type Draft = { id: string; text: string; files?: Attachment[] };

export function randomId() {
  // `crypto.randomUUID` is not available on plain HTTP.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export const newDraft = (text: string): Draft => ({ id: randomId(), text });

export const sessionsWithDrafts = () => keysUnder("draft.");

export const draftKey = (session: string) => `draft.${session}`;

export const loadDraft = (key: string) => loadJson<Draft>(key) ?? newDraft("");

export function saveDraft(key: string, draft: Draft) {
  save(key, draft.text || draft.files?.length ? JSON.stringify(draft) : null);
}
