import { MASK, namesSecret } from "../page/mask";

const DEPTH = 2;
const KEYS = 12;

/** Formats the arguments of `console.error` as one line, much as the console would. */
export function format([first, ...rest]: unknown[]) {
  const opening =
    typeof first === "string"
      ? first.replace(/%[sdifoOc]/g, (mark) => {
          if (!rest.length) return mark;
          const value = rest.shift();
          return mark === "%c" ? "" : preview(value);
        })
      : preview(first);
  return [opening, ...rest.map((value) => preview(value))].join(" ");
}

/** Describes a value briefly. It calls no getter and no `toJSON`, because those would run the page's code. */
function preview(value: unknown, depth = 0): string {
  if (typeof value === "string") return depth ? JSON.stringify(value.slice(0, 2_000)) : value;
  if (typeof value === "function") return "function";
  if (typeof value !== "object" || !value) return String(value);
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  if (depth === DEPTH || ArrayBuffer.isView(value)) return "…";

  const isList = Array.isArray(value);
  const keys = Object.keys(isList ? value.slice(0, KEYS + 1) : value);
  if (!keys.length && !isList) return Object.prototype.toString.call(value);
  const shown = keys.slice(0, KEYS).map((key) => {
    const property = Object.getOwnPropertyDescriptor(value, key);
    const text = namesSecret(key) ? `"${MASK}"` : property?.get ? "…" : preview(property?.value, depth + 1);
    return isList ? text : `${key}: ${text}`;
  });
  if (keys.length > KEYS) shown.push("…");
  return isList ? `[${shown.join(", ")}]` : `{${shown.join(", ")}}`;
}
