import { originalPositionFor, sourceContentFor, type TraceMap } from "@jridgewell/trace-mapping";
import { isThirdParty, only } from "./finder";
import { readScript, type Script } from "./scripts";

/** An original source file, and the offset in it that a stack frame maps to. */
export type OriginalFile = { fileName: string; text: string; offset?: number };

// Chromium writes a frame as `at name (URL:1:2)` or `at URL:1:2`, and other browsers as `name@URL:1:2`.
const FRAME = /^(?:\s*at (?:.*? \()?|[^@\n]*@)(.+):(\d+):(\d+)\)?$/gm;

/** Resolves the stacks of React's JSX calls through source maps, and fetches each script only once. */
export class StackResolver {
  private scripts = new Map<string, Promise<Script>>();

  constructor(readonly deadline: AbortSignal) {}

  /** `owner` is the name of the component that made the JSX call. */
  async resolve(
    stack: Error | null | undefined,
    owner: string,
  ): Promise<OriginalFile | "foreign" | undefined> {
    // Skip the first frame, which is React's own. Under load, React gives all elements one "UnknownOwner" stack.
    const [frame = "", url, line, column] = [...(stack?.stack ?? "").matchAll(FRAME)][1] ?? [];
    if (!url || frame.includes("UnknownOwner")) return undefined;
    if (isThirdParty(url.replace("/.next/", "/")) || /\/(node_modules_|[^/]*_next_dist_)[^/]*$/.test(url))
      return "foreign";

    const { code = "", map, running } = await this.script(url);
    if (!map) return undefined;
    const place = running && originalPositionFor(running, { line: Number(line), column: Number(column) - 1 });
    const source = place?.source ?? only(map.resolvedSources) ?? declaring(owner, map);
    if (!source) return undefined;
    if (isThirdParty(source)) return "foreign";

    const text = sourceContentFor(map, source) ?? "";
    const holds = running && place?.source && sourceContentFor(running, source) === text;
    const offset = holds ? offsetAt(text, place.line, place.column) : undefined;
    return { fileName: fileNameOf(source, url, code), text, offset };
  }

  private script(url: string) {
    const script = this.scripts.get(url) ?? readScript(url, this.deadline);
    this.scripts.set(url, script);
    return script;
  }
}

const declares = (name: string, text: string | null) =>
  [...(text ?? "").matchAll(/\b(?:function|class|const)\s+([\w$]+)/g)].some(([, found]) => found === name);

const declaring = (name: string, map: TraceMap) =>
  only(
    map.resolvedSources.filter(
      (source) => !isThirdParty(source) && declares(name, sourceContentFor(map, source)),
    ),
  );

const offsetAt = (text: string, line: number, column: number) =>
  text.split("\n", line - 1).reduce((sum, { length }) => sum + length + 1, column);

function fileNameOf(source: string, url: string, code: string) {
  if (source.startsWith("file://"))
    return decodeURIComponent(new URL(source).pathname).replace(/^\/(?=\w:)/, "");
  const inProject = /^(?:webpack:\/\/[^/]*\/|turbopack:\/\/\/\[project\]\/)(.*)/.exec(source)?.[1];
  if (inProject) return inProject.replace(/^\.\//, "");
  if (source.startsWith("/")) return source;

  // Vite's source maps have paths relative to the URL, but its compiled JSX contains the file's full path.
  const named = /(?:_jsxFileName = |\bfileName: )("[^"]+"),?;?$/gm;
  const paths = [...code.matchAll(named)].map(([, quoted = ""]): string => JSON.parse(quoted));
  const served = decodeURI(new URL(source, url).pathname).replace(/^\/(@fs)?/, "");
  return paths.find((path) => path.endsWith(source)) ?? served;
}
