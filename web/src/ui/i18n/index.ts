import type { Dictionary } from "./en";
import { timeFormat } from "./timeFormat";

const preferred = navigator.languages
  .map((tag) => tag.split("-")[0])
  .find((tag) => tag === "en" || tag === "ko");

export const language = preferred ?? "en";

/** The strings in the user's language. It is set after modules load, so don't read it at a module's top level. */
export let t: Dictionary;

export async function loadDictionary() {
  t = language === "ko" ? (await import("./ko")).ko : (await import("./en")).en;
}

/** Translates a code from the daemon or an agent. Returns undefined if this release doesn't know the code. */
export function lookUp(table: Record<string, string>, code: string) {
  return Object.hasOwn(table, code) ? table[code] : undefined;
}

const relative = new Intl.RelativeTimeFormat(language, { style: "narrow" });
const date = new Intl.DateTimeFormat(language, { month: "short", day: "numeric" });

export const formatNumber = new Intl.NumberFormat(language).format;

export const formatTime = timeFormat(language);

export function formatAge(at: string, now: number) {
  const minutes = Math.floor((now - Date.parse(at)) / 60_000);
  const hours = Math.floor(minutes / 60);
  const days = Math.floor(hours / 24);
  if (minutes < 1) return t.justNow;
  if (hours < 1) return relative.format(-minutes, "minute");
  if (days < 1) return relative.format(-hours, "hour");
  return days < 7 ? relative.format(-days, "day") : date.format(Date.parse(at));
}
