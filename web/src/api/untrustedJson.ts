// An agent may send anything. These read its JSON without trusting its shape.

export type Fields = Record<string, unknown>;

export const fields = (value: unknown): Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};

export const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const text = (value: unknown): string => (typeof value === "string" ? value : "");

/** Any value as text for a person. Empty where there is nothing to read. */
export function readable(value: unknown): string {
  if (value == null || typeof value === "string") return value ?? "";
  const json = JSON.stringify(value, null, 2);
  return json === "{}" ? "" : json;
}

/** A content block's text, or a mention of what it holds instead. */
export function blockText(value: unknown): string {
  const block = fields(value);
  if (block.type === "text") return text(block.text);
  const resource = fields(block.resource);
  const name = text(block.uri) || text(resource.uri) || text(block.type);
  return text(resource.text) || (name && `[${name}]`);
}
