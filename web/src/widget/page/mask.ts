export const MASK = "[masked]";

const SECRET_WORD =
  "(?:token|secret|passw(?:or)?d|passphrase|pwd|credential|authorization|cookie|signature|csrf|xsrf|jwt|" +
  "sess(?:ion)?[-_]?id|(?:api|app|access|private|auth|signing|encryption|license)[-_]?key|_(?:key|pass)(?![a-z]))";
/** Matches the end of a secret's name, such as `x-api-key`, `SECRET_KEY_BASE` or `user[password]`. */
const SECRET_NAME = String.raw`${SECRET_WORD}[\w-]{0,30}(?:\]|%5D)?`;
/** Adds names that are too common in prose and code to be treated as secret anywhere but in a URL. */
const SECRET_PARAMETER = `(?:${SECRET_NAME}|(?<=[?&#;]|%3F|%26)(?:key|code|auth|sig|sid|session|pass|pw|otp|ticket))`;

const KEY_SHAPES = [
  /eyJ[\w-]{8,}(?:\.[\w-]*){0,4}/, // JWT
  /(?:sk|rk|whsec)[-_][\w-]{20,}/, // Anthropic, OpenAI, Stripe
  /(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|sb_secret_|xox[a-z]-|xapp-|GOCSPX-)[\w-]{20,}/,
  /(?:AIza|ya29\.|SG\.)[\w.-]{30,}/, // Google, SendGrid
  /(?:AKIA|ASIA)[A-Z\d]{16}/, // AWS
];

/** Each pattern's first group is kept, and the rest of its match is masked. */
const RULES = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|$)/g,
  new RegExp(`(^|[^A-Za-z\\d]|%[\\dA-F]{2})(?:${KEY_SHAPES.map(({ source }) => source).join("|")})`, "g"),
  /(\bBearer(?: |%20))(?=[\w.~+/-]{0,40}\d|[\w.~+/-]{16})[\w.~+/=-]{6,}/gi,
  /(:\/\/[^\s/:@]{0,100}:)[^\s/]{1,200}(?=@)/g,
  new RegExp(String.raw`(${SECRET_PARAMETER}(?:=|%3D))(?!\\?["'])[^\s&#"'<>]+`, "gi"),
  // The next two match a quoted value: first in JSON that is itself quoted, then in JSON, code or an attribute.
  new RegExp(String.raw`(${SECRET_NAME}(?:\\"|&quot;): ?(\\"|&quot;))(?:(?!\2).)+`, "gi"),
  new RegExp(String.raw`(${SECRET_NAME}["']? {0,8}[:=] {0,8}(["']))(?:\\.|(?!\2).)+`, "gi"),
  /(\b(?:authorization|cookie): ?)[^\s"'][^\n]*/gi,
  // This matches an unquoted value, but not a message such as "Unexpected token: }".
  new RegExp(String.raw`(${SECRET_NAME}["']?(?:: ?| = ))[\w+/!@#$%^&*][^\s,;"'<>)}]{3,}`, "gi"),
];

const secretName = new RegExp(SECRET_WORD, "i");

export const namesSecret = (name: string) => secretName.test(name);

export const mask = (text: string) => RULES.reduce((text, rule) => text.replace(rule, `$1${MASK}`), text);

/** Masks secrets and then truncates. In the other order, a secret cut in half would no longer be recognized. */
export function excerpt(text: string, length: number) {
  const read = text.slice(0, length * 4);
  const masked = mask(read);
  if (masked.length <= length && read === text) return masked;
  return `${masked.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
