// Reads and writes JSON without rounding long numbers. A JavaScript number holds only about 16 digits.

/** Browsers from before 2025 may not have `JSON.rawJSON`. */
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** A number that keeps its original digits for display and for JSON. Arithmetic uses the rounded value. */
export class ExactNumber extends Number {
  readonly #digits: string;

  /** `digits` must be a valid JSON number. */
  constructor(digits: string) {
    super(digits);
    this.#digits = digits;
  }

  override toString() {
    return this.#digits;
  }

  /** Without `JSON.rawJSON`, the digits are written as a quoted string. */
  toJSON() {
    return rawJSON ? rawJSON(this.#digits) : this.#digits;
  }
}

/** Like `JSON.parse`, but an integer that would be rounded becomes an `ExactNumber`. */
export function parseJson<T>(text: string): T {
  // Parsing with a reviver is slow, so skip it unless the text has a long run of digits.
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, { source = "" }: { source?: string } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? new ExactNumber(source) : value,
  );
}

/** Like `JSON.stringify`, but writes an `ExactNumber` as an unquoted number in every browser. */
export function writeJson(content: unknown) {
  const mark = `exact${Math.random().toString(36).slice(2)}:`;
  function marked(this: Record<string, unknown>, key: string, value: unknown) {
    return this[key] instanceof ExactNumber ? `${mark}${this[key]}` : value;
  }
  return JSON.stringify(content, marked).replaceAll(new RegExp(`"${mark}([^"]+)"`, "g"), "$1");
}

/** Parses a decimal number that the user typed. Returns NaN if the text isn't one. */
export function typedNumber(typed: string): number | ExactNumber {
  const [, sign, whole = "", fraction = "", exponent = ""] =
    /^([+-]?)(?=\.?\d)0*(\d*)(?:\.(\d*?)0*)?(e[+-]?\d+)?$/i.exec(typed.trim()) ?? [];
  if (sign === undefined) return Number.NaN;
  const digits = `${sign === "-" ? "-" : ""}${whole || "0"}${fraction && `.${fraction}`}${exponent}`;
  return whole.length + fraction.length > 15 ? new ExactNumber(digits) : Number(digits);
}
