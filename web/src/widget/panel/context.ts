import { batch, computed } from "@preact/signals";
import { toast } from "../../ui/Toast";
import { relativeTo } from "../../ui/text/path";
import type { ConsoleError, FailedRequest, PageState, Picked, SourceLocation } from "../protocol";
import { info } from "./chat";
import { words } from "./i18n";
import { pageState } from "./page";
import { storedSignal } from "./storedSignal";

/** Size limits for each part. Together with the route, they stay under the daemon's limit of 64 KiB. */
const BYTES = { picked: 40_000, errors: 14_000, requests: 6_000 };
const HANDLED_KEPT = 100;
const OUTSIDE_PROJECT = /^[/~]|(^|\/)\.\.(\/|$)/;

export type PromptContext = Partial<PageState & { picked: Picked[] }>;

type Problem = ConsoleError | FailedRequest;

const picks = storedSignal<Picked[]>("picks", []);
/** The errors and failed requests that were already sent in this conversation, or that the user removed. */
const handled = storedSignal<string[]>("spent", []);
const removedRoute = storedSignal("removedRoute", "");

/** The page context exactly as it will be sent with the next prompt. */
export const context = computed<PromptContext>(() => {
  const { route, errors, requests } = pageState.value;
  const picked = picks.value.map(inProject);
  return {
    picked: picked.length ? picked : undefined,
    route: route && route !== removedRoute.value ? route : undefined,
    errors: newestUnhandled(errors, BYTES.errors),
    requests: newestUnhandled(requests, BYTES.requests),
  };
});

export function addPick(picked: Picked) {
  const all = [...without([picked]), picked];
  if (bytesOf(all) > BYTES.picked) toast(words.tooManyPicks);
  else picks.value = all;
}

/** Removes the given parts from the next prompt's context. */
export function removeFromContext({ picked = [], route, errors = [], requests = [] }: PromptContext) {
  batch(() => {
    picks.value = without(picked);
    handled.value = [...handled.value, ...[...errors, ...requests].map(identify)].slice(-HANDLED_KEPT);
    if (route) removedRoute.value = route;
  });
}

/** Removes what was just sent from the context, except for the route, which is sent with every prompt. */
export function markSent(sent: PromptContext) {
  removeFromContext(sent);
  removedRoute.value = "";
}

export function forgetSent() {
  handled.value = [];
}

const without = (gone: Picked[]) =>
  picks.value.filter(
    (kept) => !gone.some(({ selector, html }) => selector === kept.selector && html === kept.html),
  );

const bytesOf = (value: unknown) => new TextEncoder().encode(JSON.stringify(value)).length;

const identify = (problem: Problem) => JSON.stringify({ ...problem, count: undefined });

function newestUnhandled<T extends Problem>(problems: T[], bytes: number) {
  const fresh = problems.filter((problem) => !handled.value.includes(identify(problem)));
  while (bytesOf(fresh) > bytes) fresh.shift();
  return fresh.length ? fresh : undefined;
}

/** Removes source locations outside the project. The daemon drops them, so the panel shouldn't show them. */
function inProject(picked: Picked): Picked {
  const cwd = info.value?.cwd;
  if (!cwd) return picked;
  const inside = (source?: SourceLocation) => {
    const fileName = source && relativeTo(cwd, source.fileName.replace(/^file:\/\//, ""));
    return fileName && !OUTSIDE_PROJECT.test(fileName) ? { ...source, fileName } : undefined;
  };
  const source = inside(picked.source);
  return {
    ...picked,
    source,
    note: source && picked.note,
    components: picked.components.map(({ name, source }) => ({ name, source: inside(source) })),
  };
}
