import { ApiError } from "../../api/http";
import type { Project, ProjectChange, ProjectSuggestion } from "../../api/types";
import { words } from "./i18n";

/** A project's settings as they stand in the form. `copy` has one pattern on each line. */
export type Draft = { setup: string; check: string; checkAfterTurns: boolean; copy: string };

export const draftOf = (settings: (ProjectSuggestion & Partial<Project>) | null): Draft => ({
  setup: settings?.setup ?? "",
  check: settings?.check ?? "",
  checkAfterTurns: settings?.checkAfterTurns ?? true,
  copy: settings?.copy.join("\n") ?? "",
});

const TEXTS = ["copy", "setup", "check"] as const;

/** The suggested texts for the fields that are empty. */
export function suggestedFor(draft: Draft, suggestion: ProjectSuggestion): Partial<Draft> | undefined {
  const suggested = draftOf(suggestion);
  const keys = TEXTS.filter((key) => !draft[key].trim() && suggested[key]);
  return keys.length ? Object.fromEntries(keys.map((key) => [key, suggested[key]])) : undefined;
}

/** Only the edited fields are sent, so the others keep their comments, and any edit made elsewhere meanwhile. */
export function changeOf(path: string, saved: Project | null, draft: Draft): ProjectChange {
  const before = draftOf(saved);
  const edited = <Key extends keyof Draft>(key: Key) => (draft[key] === before[key] ? undefined : draft[key]);
  const copy = edited("copy")
    ?.split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  // The daemon refuses these too, but only in English.
  const outside = copy?.find((pattern) => /^[.~]\/|(^|\/)\.\.(\/|$)/.test(pattern));
  if (outside) throw new ApiError("invalid", words.copy.outside(outside));
  return {
    path,
    setup: edited("setup"),
    check: edited("check"),
    checkAfterTurns: edited("checkAfterTurns"),
    copy,
  };
}
