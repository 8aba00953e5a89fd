import type { components } from "../../../openapi";
import { isApiError } from "../../api/http";
import { api } from "../../data/client";
import { host } from "../../data/host";

export type ViewedFile = components["schemas"]["ViewedFile"];
export type Content<Kind> = Extract<ViewedFile["content"], { kind: Kind }>;
export type Consent = "outside" | "secret";

/** What the viewer is asked to show. */
export type Target = { path: string; line?: number; confirm?: Consent };

/** A link to a later line of a huge file fetches at most this many pages to reach it. */
const PAGES_TO_A_LINE = 32;

const readPage = (id: string, { path, confirm }: Target, from?: number) =>
  host().http.json("get", "/v1/sessions/{id}/file", {
    path: { id },
    query: { path, confirm, from },
    slow: true,
  });

/** Reads a path as agents write one: `a.ts:12:5`, `a.ts:12-20`, `a.ts#L12` or `file:///a.ts`. */
export function readLink(link: string): Target {
  const [, path = link, line] = link.match(/^(.+?)(?::|#L)(\d+)(?:[:C-]L?\d+)*$/s) ?? [];
  return { path: path.replace(/^file:\/\//, ""), line: line ? Number(line) : undefined };
}

/** Reads a folder or a file, and a text as far as its wanted line. */
export async function readFile(id: string, target: Target): Promise<ViewedFile> {
  let { path, content } = await readPage(id, target).catch(async (error) => {
    const meant = isApiError(error, "not_found") && (await guess(id, target.path));
    if (!meant) throw error;
    return readPage(id, { ...target, path: meant });
  });
  for (let pages = 1; pages < PAGES_TO_A_LINE && content.kind === "text"; pages++) {
    if (content.next === null || content.text.split("\n").length > (target.line ?? 0)) break;
    content = await withNextPage(id, { ...target, path }, content);
  }
  return { path, content };
}

export async function withNextPage(id: string, target: Target, known: Content<"text">) {
  if (known.next === null) return known;
  const { content } = await readPage(id, target, known.next);
  // The file may have been replaced since its last page was read.
  return content.kind === "text" ? { ...content, text: known.text + content.text } : { ...known, next: null };
}

/** What a missing path may mean. A link escapes its characters, and an agent often leaves out a file's folders. */
async function guess(id: string, path: string) {
  const plain = unescaped(path.replace(/#[^/]*$/, ""));
  if (plain !== path) return plain;
  const matches = (await api.findFiles(id, path)).files.filter((file) => file.endsWith(`/${path}`));
  return matches.length === 1 && matches[0];
}

function unescaped(path: string) {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
