// Validates messages from the dev page, where any script can send anything. Only known fields are kept, truncated.
import { type Fields, fields, list, text } from "../../api/untrustedJson";
import type {
  ConsoleError,
  FailedRequest,
  PageState,
  Picked,
  SourceComponent,
  SourceLocation,
} from "../protocol";

const CHARS = { name: 100, line: 500, message: 1_000, stack: 2_000, html: 2_000 };
const LISTED = 20;

/** Truncates text and replaces lone surrogates, because the daemon rejects JSON that contains one. */
const cut = (value: unknown, chars: number) =>
  text(value)
    .slice(0, chars)
    .replace(/\p{Cs}/gu, "\uFFFD");

const positive = (value: unknown) =>
  typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : undefined;

export function readPageState({ route, errors, requests }: Fields): PageState {
  const newest = (entries: unknown) => list(entries).slice(-LISTED).map(fields);
  return {
    route: cut(route, CHARS.line),
    errors: newest(errors)
      .map(readError)
      .filter(({ message }) => message),
    requests: newest(requests)
      .map(readRequest)
      .filter(({ url }) => url),
  };
}

export function readPicked(value: unknown): Picked {
  const picked = fields(value);
  return {
    componentName: cut(picked.componentName, CHARS.name) || undefined,
    tagName: cut(picked.tagName, CHARS.name),
    source: readSource(picked.source),
    note: cut(picked.note, CHARS.line) || undefined,
    text: cut(picked.text, CHARS.line),
    selector: cut(picked.selector, CHARS.line),
    html: cut(picked.html, CHARS.html),
    components: list(picked.components)
      .slice(0, LISTED)
      .map(fields)
      .map(readComponent)
      .filter(({ name }) => name),
  };
}

const readComponent = ({ name, source }: Fields): SourceComponent => ({
  name: cut(name, CHARS.name),
  source: readSource(source),
});

function readSource(value: unknown): SourceLocation | undefined {
  const source = fields(value);
  const fileName = cut(source.fileName, CHARS.line);
  if (!fileName) return;
  return { fileName, lineNumber: positive(source.lineNumber), columnNumber: positive(source.columnNumber) };
}

const readError = ({ message, stack, count }: Fields): ConsoleError => ({
  message: cut(message, CHARS.message),
  stack: cut(stack, CHARS.stack) || undefined,
  count: positive(count) ?? 1,
});

const readRequest = ({ method, url, status, count }: Fields): FailedRequest => ({
  method: cut(method, CHARS.name),
  url: cut(url, CHARS.line),
  status: positive(status) ?? 0,
  count: positive(count) ?? 1,
});
