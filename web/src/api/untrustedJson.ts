// Helpers that read JSON of unknown shape, such as an agent's. A value of the wrong type reads as empty.

export type Fields = Record<string, unknown>;

export const fields = (value: unknown): Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};

export const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const text = (value: unknown): string => (typeof value === "string" ? value : "");

/** Formats any value for display. Returns "" for null and for an empty object. */
export function readable(value: unknown): string {
  if (value == null || typeof value === "string") return value ?? "";
  const json = JSON.stringify(value, null, 2);
  return json === "{}" ? "" : json;
}

/** Returns the text of an ACP content block. A block without text becomes its URI or type in brackets. */
export function blockText(value: unknown): string {
  const block = fields(value);
  if (block.type === "text") return text(block.text);
  const resource = fields(block.resource);
  const name = text(block.uri) || text(resource.uri) || text(block.type);
  return text(resource.text) || (name && `[${name}]`);
}
