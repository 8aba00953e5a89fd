// JSON in which a number keeps its digits. A JavaScript number holds about 16 of them, and rounds the rest.

/** Browsers from before 2025 may lack it. */
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** It counts as the nearest number, and is shown and sent as it was written. */
export class ExactNumber extends Number {
  readonly #digits: string;

  /** `digits` is a number as JSON writes one. */
  constructor(digits: string) {
    super(digits);
    this.#digits = digits;
  }

  override toString() {
    return this.#digits;
  }

  /** An older browser shows the digits in quotes. */
  toJSON() {
    return rawJSON ? rawJSON(this.#digits) : this.#digits;
  }
}

/** As `JSON.parse`, but an integer that a number would round becomes an `ExactNumber`. */
export function parseJson<T>(text: string): T {
  // A reviver is slow, and few texts need one.
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, { source = "" }: { source?: string } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? new ExactNumber(source) : value,
  );
}

/** As `JSON.stringify`, but an `ExactNumber` is written as a number in any browser. */
export function writeJson(content: unknown) {
  const mark = `exact${Math.random().toString(36).slice(2)}:`;
  function marked(this: Record<string, unknown>, key: string, value: unknown) {
    return this[key] instanceof ExactNumber ? `${mark}${this[key]}` : value;
  }
  return JSON.stringify(content, marked).replaceAll(new RegExp(`"${mark}([^"]+)"`, "g"), "$1");
}

/** The decimal number that a person typed, or NaN. */
export function typedNumber(typed: string): number | ExactNumber {
  const [, sign, whole = "", fraction = "", exponent = ""] =
    /^([+-]?)(?=\.?\d)0*(\d*)(?:\.(\d*?)0*)?(e[+-]?\d+)?$/i.exec(typed.trim()) ?? [];
  if (sign === undefined) return Number.NaN;
  const digits = `${sign === "-" ? "-" : ""}${whole || "0"}${fraction && `.${fraction}`}${exponent}`;
  return whole.length + fraction.length > 15 ? new ExactNumber(digits) : Number(digits);
}
