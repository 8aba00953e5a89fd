import { expect, test } from "@playwright/test";
import { format } from "../../src/widget/loader/format";
import { excerpt, mask } from "../../src/widget/page/mask";

const MASKED = {
  "https://ada:hunter2@db.example/shop": "https://ada:[masked]@db.example/shop",
  "redis://:p@ss@cache:6379": "redis://:[masked]@cache:6379",
  "/cart?page=2&access_token=abc&sort=new": "/cart?page=2&access_token=[masked]&sort=new",
  "/back?code=4/0Ab#id_token=abc": "/back?code=[masked]#id_token=[masked]",
  "/join?user%5Bpassword%5D=abc": "/join?user%5Bpassword%5D=[masked]",
  "/file?X-Amz-Signature=0a1b&X-Amz-Expires=60": "/file?X-Amz-Signature=[masked]&X-Amz-Expires=60",
  '{"user":"ada","password":"two \\"quoted\\" words"}': '{"user":"ada","password":"[masked]"}',
  '"{\\"apiKey\\":\\"abc\\",\\"n\\":1}"': '"{\\"apiKey\\":\\"[masked]\\",\\"n\\":1}"',
  "{clientSecret: 'abc', retries: 3}": "{clientSecret: '[masked]', retries: 3}",
  "Authorization: Basic YWRhOmh1bnRlcjI=\nAccept: */*": "Authorization: [masked]\nAccept: */*",
  "STRIPE_KEY=abc DB_PASS: !Hunter2": "STRIPE_KEY=[masked] DB_PASS: [masked]",
  '{"password":  "abc"}': '{"password":  "[masked]"}',
  "/login?next=%2Fback%3Fcode%3Dabc&a=1": "/login?next=%2Fback%3Fcode%3D[masked]&a=1",
  "Cookie: a=1; b=2": "Cookie: [masked]",
  "key: -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- is bad": "key: [masked] is bad",
};

const UNCHANGED = [
  "Unexpected token '<', \"<!doctype \"... is not valid JSON",
  "Unexpected token: }",
  "Cannot read properties of undefined (reading 'token')",
  'Each child in a list should have a unique "key" prop. key=3 code=404',
  "on_keydown=save is_passive: true",
  "The bearer of bad news",
  "at useToken (http://localhost:5173/src/token.ts?t=1766776207000:1204:17)",
  "at http://localhost:5173/src/secret.ts:1204:17",
  "at http://localhost:5173/node_modules/@vue/runtime-core.js?v=9f3a1c2e:12:3",
  "/search?keyword=desk-lamp-with-a-very-long-name&zipcode=04524",
  '<input type="password" name="password" class="task-list-item-with-a-long-name">',
];

test("a secret is masked, and the text around it is kept", () => {
  for (const [text, masked] of Object.entries(MASKED)) expect(mask(text)).toBe(masked);
  for (const text of UNCHANGED) expect(mask(text)).toBe(text);
});

test("no part of a secret survives, wherever it stands and wherever the text is clipped", () => {
  let seed = 7;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 0x7fff_ffff;
    return seed % limit;
  };
  const oneOf = <T>(choices: ArrayLike<T>) => choices[below(choices.length)] as T;
  const random = (length: number, alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz0123456789") =>
    Array.from({ length }, () => oneOf(alphabet)).join("");

  const prefixes = [
    "sk-ant-api03-",
    "sk_live_",
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "npm_",
    "AIza",
    "Bearer ",
  ];
  const names = ["password", "api_key", "x-api-key", "refreshToken", "CLIENT_SECRET", "sessionId"];
  const shapes: ((secret: string) => string)[] = [
    (secret) => oneOf(prefixes) + secret,
    (secret) => `eyJ${random(17)}.eyJ${random(40)}.${secret}`,
    (secret) => `postgres://ada:${secret}@db/shop`,
    (secret) => `/api?page=1&${oneOf([...names, "key", "code", "sig"])}=${secret}`,
    (secret) => JSON.stringify({ [oneOf(names)]: `${random(3)} ${secret}` }),
    (secret) => JSON.stringify(JSON.stringify({ [oneOf(names)]: secret })),
    (secret) => JSON.stringify({ [oneOf(names)]: secret }).replaceAll('"', "&quot;"),
    (secret) => `${oneOf(names)}${oneOf([": ", "=", " = "])}${secret}`,
    (secret) => format([{ config: { [oneOf(names)]: secret } }]),
  ];
  const edges = ["", " ", "\n", "(", '"', "실패: ", "a=1&b=", "Request failed, "];

  const faults: string[] = [];
  for (let round = 0; round < 3_000; round++) {
    const secret = random(32 + below(40));
    const text = `${oneOf(edges)}${oneOf(shapes)(secret)}${oneOf(["", " again", ")", "\n"])}`;
    const length = 5 + below(200);
    const shown = excerpt(text, length);
    const parts = Array.from({ length: secret.length - 5 }, (_, at) => secret.slice(at, at + 6));
    if (shown.length > length || parts.some((part) => shown.includes(part)))
      faults.push(`${text} became ${shown}`);
  }
  expect(faults).toEqual([]);
});

test("logged values read as in the console, and none of their code runs", () => {
  const loop: Record<string, unknown> = { list: [1, "two"] };
  loop.self = loop;
  const trap = {
    get total() {
      throw new Error("The getter ran");
    },
  };
  expect(format(["%cIn %s: %d%", "color: red", "Cart", 5, new TypeError("no"), trap])).toBe(
    "In Cart: 5% TypeError: no {total: …}",
  );
  expect(format([loop, undefined])).toBe('{list: [1, "two"], self: {list: …, self: …}} undefined');
});
