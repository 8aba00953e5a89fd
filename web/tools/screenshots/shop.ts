/** A small web shop, before and after the agent's work. */

export const TOTAL = `import type { Cart } from "./cart";
import { taxRate } from "./tax";

export function total(cart: Cart) {
  const rate = taxRate(cart.country);
  let sum = 0;
  for (const line of cart.lines) {
    sum += round(line.cents * rate);
  }
  return sum + cart.shipping;
}
`;

export const FIXED_TOTAL = TOTAL.replace("round(line.cents * rate)", "line.cents").replace(
  "  return sum +",
  "  // Round once, or cents drift.\n  return round(sum * rate) +",
);

export const TEST = `test("taxes one line", () => {
  expect(total(cartOf(100))).toBe(119);
});
`;

export const FIXED_TEST = `${TEST}
test("rounds only once", () => {
  const cart = cartOf(33, 33, 33);
  expect(total(cart)).toBe(118);
});
`;

export const LOGIN = `async function login(req: Request) {
  const { email, password } = req.body;
  const user = await find(email);
  if (!(await verify(user, password))) {
    return refuse(401);
  }
  return startSession(user);
}
`;

export const LIMITED_LOGIN = LOGIN.replace(
  "  const user =",
  "  if (attempts.of(email) >= 5) {\n    return refuse(429);\n  }\n  const user =",
).replace("    return refuse(401)", "    attempts.add(email);\n    return refuse(401)");
