import { expect, test } from "@playwright/test";
import { loadJson } from "../../src/data/storage";

const AREAS = ["localStorage", "sessionStorage"] as const;

function provide(area: (typeof AREAS)[number], get: () => Pick<Storage, "getItem">) {
  Object.defineProperty(globalThis, area, { configurable: true, get });
}

const holding = (text: string) => () => ({
  getItem: (key: string) => (key === "longleash.saved" ? text : null),
});

test.afterEach(() => {
  for (const area of AREAS) Reflect.deleteProperty(globalThis, area);
});

test("JSON is read from the storage that was asked for, and a missing key is absent", () => {
  provide("localStorage", holding('{"on":true}'));
  provide("sessionStorage", holding("false"));
  expect(loadJson("saved")).toEqual({ on: true });
  expect(loadJson("saved", "sessionStorage")).toBe(false);
  expect(loadJson("other")).toBeNull();
});

test("damaged JSON is absent", () => {
  for (const area of AREAS) {
    for (const damaged of ['[{"address":"ht', "undefined", "{},{}", ""]) {
      provide(area, holding(damaged));
      expect(loadJson("saved", area), `${area} with ${damaged}`).toBeNull();
    }
  }
});

test("storage that the browser forbids holds nothing", () => {
  provide("localStorage", () => {
    throw new DOMException("Access is denied", "SecurityError");
  });
  expect(loadJson("saved")).toBeNull();
});
