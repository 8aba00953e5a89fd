import { ExactNumber, typedNumber } from "../../../api/json";
import type { FormField } from "../../../api/types";
import { list } from "../../../api/untrustedJson";
import { lookUp, t } from "../../../ui/i18n";

/** A field's value while it is being edited. A number is kept as the typed text, and "" means unanswered. */
export type FieldValue = string | boolean | string[];

export function initialValue({ type, format, choices, default: preset }: FormField): FieldValue {
  const offered = (value: unknown) => choices.some((choice) => choice.value === value);
  if (type === "choices") return list(preset).filter(offered).map(String);
  if (type === "boolean") return typeof preset === "boolean" ? preset : "";
  if (type === "choice") return offered(preset) ? String(preset) : "";
  if (preset instanceof ExactNumber) return String(preset);
  if (typeof preset !== "string" && typeof preset !== "number") return "";
  return format === "date-time" ? asLocalTime(new Date(preset)) : String(preset);
}

/** Converts a field's value into what is sent to the agent. Returns undefined if the field is empty. */
export function answerOf({ type, format, required }: FormField, entered: FieldValue) {
  if (Array.isArray(entered)) return entered.length || required ? entered : undefined;
  if (typeof entered === "boolean") return entered;
  if (!entered.trim()) return undefined;
  if (type === "number" || type === "integer") return typedNumber(entered);
  // A time that can't be read is sent as it is, and the daemon refuses it.
  return (format === "date-time" && new Date(entered).toJSON()) || entered;
}

const SECRET_WORDS =
  /pass(word|wd|phrase|code)|secret|token|key\b|credential|\b(pin|otp|2fa|cvc|cvv)\b|비밀|암호|토큰|인증|키(?![가-힣])|키[를가는]/i;

/** A form can't mark a field as secret, so this goes by what the field and the form's message say. */
export const looksSecret = ({ type, name, title, description, format }: FormField, message: string) =>
  ["text", "integer", "number"].includes(type) &&
  SECRET_WORDS.test([name, title, description, format, message].join(" ").replaceAll("_", " "));

const PATTERN_CHARS = 200;

/**
 * Words the daemon's refusal of a field. Only the daemon checks formats and patterns, so that every client has the same
 * rules, and an agent's pattern never runs in the page.
 */
export function refusalOf({ format, pattern }: FormField, fault: string) {
  if (fault === "pattern") return t.question.pattern((pattern ?? "").slice(0, PATTERN_CHARS));
  return lookUp(t.question.formats, format ?? "") ?? t.question.invalid;
}

export function problemOf(field: FormField, entered: FieldValue) {
  const { type, required, min, max } = field;
  const answer = answerOf(field, entered);
  if (answer === undefined) return required ? t.question.missing : undefined;
  if (typeof answer === "boolean") return undefined;
  const measure = typeof answer === "string" || Array.isArray(answer) ? [...answer].length : Number(answer);
  // A very large number loses its fraction when rounded, so check the typed digits too.
  const isWhole = Number.isInteger(measure) && !/\.\d+$/.test(String(answer));
  if (type === "integer" && !isWhole) return t.question.wholeNumber;
  if (type === "number" && !Number.isFinite(measure)) return t.question.number;
  return measure < (min ?? -Infinity) || measure > (max ?? Infinity) ? boundsOf(field) : undefined;
}

export function boundsOf({ type, min, max }: FormField) {
  const bounds = range(min, max);
  if (bounds && type === "text") return t.question.ofCharacters(bounds);
  return bounds && type === "choices" ? t.question.ofPicks(bounds) : bounds;
}

function range(min: number | null, max: number | null) {
  if (min === null) return max === null ? undefined : t.question.atMost(max);
  return max === null ? t.question.atLeast(min) : t.question.between(min, max);
}

/** Formats a time for a `datetime-local` input. */
function asLocalTime(time: Date) {
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
