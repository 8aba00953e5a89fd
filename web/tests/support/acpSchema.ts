import { createRequire } from "node:module";
import { Ajv2020 } from "ajv/dist/2020.js";

type Definition = { "x-method"?: string; "x-side"?: string };
export type Side = "agent" | "client";

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const definitions = Object.entries<Definition>(schema.$defs);
// The schema's own root takes any message as an extension's, so only its definitions are used.
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $defs: schema.$defs }, "acp");

function against(definition: string, value: unknown) {
  if (ajv.validate(`acp#/$defs/${definition}`, value)) return undefined;
  return `no ${definition}: ${ajv.errorsText(ajv.errors?.slice(0, 3))}`;
}

/** In these, which we only carry, a null is data. */
const MAY_HOLD_NULL = ["rawInput", "rawOutput", "_meta"];

/** The path to a null that stands for an absent field. ACP's schema allows one, but it crashes some editors. */
function nullIn(value: unknown, path: string): string | undefined {
  if (value === null) return `a null at ${path}`;
  if (typeof value !== "object") return undefined;
  const parts = Object.entries(value).filter(([key]) => !MAY_HOLD_NULL.includes(key));
  return parts.map(([key, part]) => nullIn(part, `${path}.${key}`)).find(Boolean);
}

/** What is wrong with a line that `sender` wrote, if anything. `asked` gives the method of a response's request. */
export function faultIn(line: string, sender: Side, asked: (id: unknown) => string | undefined) {
  let message: Record<string, unknown>;
  try {
    message = JSON.parse(line);
  } catch {
    return "no JSON";
  }
  if (message?.jsonrpc !== "2.0") return "no JSON-RPC";
  const isResponse = !("method" in message);
  const method = isResponse ? asked(message.id) : message.method;
  if (!method) return "a response to no open request";
  if ("error" in message)
    return "result" in message ? "both result and error" : against("Error", message.error);

  const kind = isResponse ? "Response" : "id" in message ? "Request" : "Notification";
  const [name] =
    definitions.find(
      ([name, it]) =>
        it["x-method"] === method && name.endsWith(kind) && (it["x-side"] === sender) === isResponse,
    ) ?? [];
  const body = isResponse ? message.result : message.params;
  return name ? (against(name, body) ?? nullIn(body, name)) : `no ${kind} of the ${sender}'s`;
}
