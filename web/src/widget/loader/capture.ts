import { excerpt } from "../page/mask";
import { observe } from "../page/observe";
import type { PageState } from "../protocol";
import { format } from "./format";

const KEPT = 10;
const LENGTH = { message: 1_000, stack: 1_500, url: 400 };

/** Records the page's errors, failed requests and route. Returns a function that reads the current state. */
export function capture(daemon: string, changed: () => void): () => PageState {
  const errors: PageState["errors"] = [];
  const requests: PageState["requests"] = [];

  function keep<Entry extends { count: number }>(list: Entry[], entry: Entry, same: (old: Entry) => boolean) {
    const index = list.findIndex(same);
    if (index >= 0) entry.count += list.splice(index, 1)[0]?.count ?? 0;
    if (list.push(entry) > KEPT) list.shift();
    changed();
  }

  function error(values: unknown[], place = "") {
    const message = excerpt(format(values), LENGTH.message);
    const frames = (values.find((value) => value instanceof Error)?.stack ?? place)
      .split("\n")
      .filter((line) => /:\d+:\d+\)?$/.test(line) && !line.includes(`${daemon}/widget/`));
    const stack = excerpt(frames.join("\n"), LENGTH.stack) || undefined;
    keep(errors, { message, stack, count: 1 }, (old) => old.message === message);
  }

  watchErrors(error);
  watchRequests((method, address, status) => {
    const url = excerpt(address, LENGTH.url);
    const same = (old: (typeof requests)[0]) =>
      old.url === url && old.method === method && old.status === status;
    keep(requests, { method, url, status, count: 1 }, same);
  });
  observe(History.prototype, "pushState", changed);
  observe(History.prototype, "replaceState", changed);
  addEventListener("popstate", changed);

  return () => ({
    route: excerpt(location.pathname + location.search + location.hash, LENGTH.url),
    errors,
    requests,
  });
}

function watchErrors(report: (values: unknown[], place?: string) => void) {
  observe(console, "error", (values) => report(values));
  addEventListener("unhandledrejection", ({ reason }) => report(["Uncaught (in promise)", reason]));
  addEventListener("error", (event) => {
    if (!(event instanceof ErrorEvent)) return;
    const { error, message, filename, lineno, colno } = event;
    report(error ? ["Uncaught", error] : [message], filename && `${filename}:${lineno}:${colno}`);
  });
}

function watchRequests(report: (method: string, url: string, status: number) => void) {
  const ended = (method: string, url: unknown, status: number) => {
    if (!status || status >= 400) report(method.toUpperCase(), String(url), status);
  };

  observe(window, "fetch", ([input, init]: Parameters<typeof fetch>, _, answer: Promise<Response>) => {
    const request = input instanceof Request ? input : undefined;
    const method = String(init?.method ?? request?.method ?? "GET");
    const url = request?.url ?? String(input);
    const signal = init?.signal ?? request?.signal;
    // Ignore the picker's own requests for source maps, whose failures are not the page's.
    if (new Error().stack?.includes("/widget/picker.js")) return;
    answer.then(
      // An opaque response has status 0 even when it succeeded, so it isn't reported.
      ({ status }) => status && ended(method, url, status),
      (error) => (signal?.aborted && error?.name !== "TimeoutError") || ended(method, url, 0),
    );
    // Our handler marked the rejection as handled. Return a new promise, so that `unhandledrejection` still fires.
    return answer.then();
  });

  const opened = new WeakMap<XMLHttpRequest, [method: string, url: string]>();
  function xhrEnded(this: XMLHttpRequest) {
    const request = opened.get(this);
    if (request) ended(...request, this.status);
  }
  observe(XMLHttpRequest.prototype, "open", ([method, url], xhr: XMLHttpRequest) => {
    opened.set(xhr, [String(method), String(url)]);
    for (const type of ["load", "error", "timeout"]) xhr.addEventListener(type, xhrEnded);
  });

  const resourceFailed = ({ target }: Event) => {
    const { currentSrc, src, href } = target as Partial<HTMLImageElement & HTMLLinkElement>;
    const url = currentSrc || src || href;
    if (!(target instanceof HTMLElement) || !url) return;
    const timing = performance.getEntriesByName(url).at(-1) as PerformanceResourceTiming | undefined;
    report("GET", url, timing?.responseStatus ?? 0);
  };
  addEventListener("error", resourceFailed, true);
}
