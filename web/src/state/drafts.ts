import { load, save } from "../storage";

/** The id stays with the text, so that sending it again after a lost answer runs it once. */
export type Draft = { id: string; text: string };

export function newDraft(text: string): Draft {
  // `randomUUID` is missing on plain HTTP.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return { id: Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""), text };
}

export function loadDraft(session: string): Draft {
  const saved = load(`draft.${session}`);
  return saved ? JSON.parse(saved) : newDraft("");
}

export function saveDraft(session: string, draft: Draft) {
  save(`draft.${session}`, draft.text ? JSON.stringify(draft) : null);
}
