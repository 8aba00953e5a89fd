import { ApiError } from "../../api/http";
import type { Project, ProjectChange, ProjectSuggestion } from "../../api/types";
import { words } from "./i18n";

/** A project's settings as they stand in the form. `copy`, `read` and `write` have one entry on each line. */
export type Draft = Record<TextKey, string> & { checkAfterTurns: boolean };
export type TextKey = (typeof TEXTS | typeof OPENINGS)[number];

export const TEXTS = ["copy", "setup", "check"] as const;
/** The settings that widen the fence of a long leash. */
export const OPENINGS = ["read", "write", "ports"] as const;

const LAST_PORT = 65_535;

export const draftOf = (settings: (ProjectSuggestion & Partial<Project>) | null): Draft => ({
  setup: settings?.setup ?? "",
  check: settings?.check ?? "",
  checkAfterTurns: settings?.checkAfterTurns ?? true,
  copy: settings?.copy.join("\n") ?? "",
  read: settings?.read?.join("\n") ?? "",
  write: settings?.write?.join("\n") ?? "",
  ports: settings?.ports?.join(", ") ?? "",
});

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
  const entries = (key: TextKey, separator = /\n/) =>
    edited(key)
      ?.split(separator)
      .map((entry) => entry.trim())
      .filter(Boolean);
  const [copy, read, write] = [entries("copy"), entries("read"), entries("write")];
  const ports = entries("ports", /[\s,]/);
  // The daemon refuses these too, but only in English.
  const outside = copy?.find((pattern) => /^[.~]\/|(^|\/)\.\.(\/|$)/.test(pattern));
  if (outside) throw new ApiError("invalid", words.copy.outside(outside));
  const relative = [...(read ?? []), ...(write ?? [])].find((path) => !/^~?(\/|$)/.test(path));
  if (relative) throw new ApiError("invalid", words.openings.relative(relative));
  const noPort = ports?.find((port) => !/^[1-9]\d*$/.test(port) || Number(port) > LAST_PORT);
  if (noPort) throw new ApiError("invalid", words.openings.noPort(noPort));
  return {
    path,
    setup: edited("setup"),
    check: edited("check"),
    checkAfterTurns: edited("checkAfterTurns"),
    copy,
    read,
    write,
    ports: ports?.map(Number),
  };
}
