import type { Http } from "../api/http";
import { loadJson, save } from "./storage";

// What the user has entered for an approval and not yet sent. It may be private, so it is kept only for this tab, and
// only while the approval waits.

/** `values` are a form's, in the order of its fields. */
export type UnsentAnswer = { reason?: string; values?: (string | boolean | string[])[] };

/** Has the whole of each answer, of which storage may have only a part. */
const inMemory = new Map<string, Record<string, UnsentAnswer>>();

const keyOf = (http: Http) => `answers.${http.target().address}`;

const stored = (key: string) => loadJson<Record<string, UnsentAnswer>>(key, "sessionStorage") ?? {};

export function unsentAnswer(http: Http, approval: string): UnsentAnswer {
  const key = keyOf(http);
  return inMemory.get(key)?.[approval] ?? stored(key)[approval] ?? {};
}

/** Only `storable` outlives a reload. */
export function keepAnswer(http: Http, approval: string, answer: UnsentAnswer, storable = answer) {
  const key = keyOf(http);
  inMemory.set(key, { ...inMemory.get(key), [approval]: answer });
  save(key, JSON.stringify({ ...stored(key), [approval]: storable }), "sessionStorage");
}

/** Erases the answers to all of a daemon's approvals but those that are `pending`. */
export function forgetSettledAnswers(http: Http, pending: { id: string }[]) {
  const key = keyOf(http);
  const stillWanted = (answers: Record<string, UnsentAnswer>) =>
    Object.entries(answers).filter(([approval]) => pending.some(({ id }) => id === approval));
  inMemory.set(key, Object.fromEntries(stillWanted(inMemory.get(key) ?? {})));
  const kept = stillWanted(stored(key));
  save(key, kept.length ? JSON.stringify(Object.fromEntries(kept)) : null, "sessionStorage");
}
