import { batch, computed } from "@preact/signals";
import { t } from "../../ui/i18n";
import { toast } from "../../ui/Toast";
import { relativeTo } from "../../ui/text/path";
import type { ConsoleError, FailedRequest, PageState, Picked, Source } from "../protocol";
import { info } from "./chat";
import { pageState } from "./page";
import { stored } from "./storedSignal";

/** With the route, these stay under the daemon's 64 KiB. */
const BYTES = { picked: 40_000, errors: 14_000, requests: 6_000 };
const SPENT_KEPT = 100;
const LEAVES = /^[/~]|(^|\/)\.\.(\/|$)/;

export type Context = Partial<PageState & { picked: Picked[] }>;

type Problem = ConsoleError | FailedRequest;

const picks = stored<Picked[]>("picks", []);
/** The errors and requests that this conversation was sent, or that the user took out. */
const spent = stored<string[]>("spent", []);
const removedRoute = stored("removedRoute", "");

/** Exactly what goes with the next prompt. */
export const context = computed<Context>(() => {
  const { route, errors, requests } = pageState.value;
  const picked = picks.value.map(inProject);
  return {
    picked: picked.length ? picked : undefined,
    route: route && route !== removedRoute.value ? route : undefined,
    errors: newestUnspent(errors, BYTES.errors),
    requests: newestUnspent(requests, BYTES.requests),
  };
});

export function addPick(picked: Picked) {
  const all = [...without([picked]), picked];
  if (bytesOf(all) > BYTES.picked) toast(t.widget.tooManyPicks);
  else picks.value = all;
}

/** Takes these parts out of what the next prompt carries. */
export function remove({ picked = [], route, errors = [], requests = [] }: Context) {
  batch(() => {
    picks.value = without(picked);
    spent.value = [...spent.value, ...[...errors, ...requests].map(identify)].slice(-SPENT_KEPT);
    if (route) removedRoute.value = route;
  });
}

/** The route alone goes with every prompt. */
export function markSent(sent: Context) {
  remove(sent);
  removedRoute.value = "";
}

export function forgetSent() {
  spent.value = [];
}

const without = (gone: Picked[]) =>
  picks.value.filter(
    (kept) => !gone.some(({ selector, html }) => selector === kept.selector && html === kept.html),
  );

const bytesOf = (value: unknown) => new TextEncoder().encode(JSON.stringify(value)).length;

const identify = (problem: Problem) => JSON.stringify({ ...problem, count: undefined });

function newestUnspent<T extends Problem>(problems: T[], bytes: number) {
  const fresh = problems.filter((problem) => !spent.value.includes(identify(problem)));
  while (bytesOf(fresh) > bytes) fresh.shift();
  return fresh.length ? fresh : undefined;
}

/** The daemon drops a source outside the project, so none is shown. */
function inProject(picked: Picked): Picked {
  const cwd = info.value?.cwd;
  if (!cwd) return picked;
  const inside = (source?: Source) => {
    const fileName = source && relativeTo(cwd, source.fileName.replace(/^file:\/\//, ""));
    return fileName && !LEAVES.test(fileName) ? { ...source, fileName } : undefined;
  };
  const source = inside(picked.source);
  return {
    ...picked,
    source,
    note: source && picked.note,
    components: picked.components.map(({ name, source }) => ({ name, source: inside(source) })),
  };
}
