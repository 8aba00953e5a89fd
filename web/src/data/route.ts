import { signal } from "@preact/signals";
import { pairingOffer, readOffer } from "./pairingOffer";
import { pairings, servesApp } from "./pairings";

const PLAIN_SCREENS = {
  home: "/",
  new: "/new",
  compare: "/compare",
  search: "/search",
  settings: "/settings",
  addComputer: "/computers/add",
  agents: "/agents",
  devices: "/devices",
  addPhone: "/devices/add",
  projects: "/projects",
  rules: "/rules",
  servers: "/servers",
} as const;

type Screen =
  | { screen: keyof typeof PLAIN_SCREENS }
  | { screen: "approval"; approval: string }
  | { screen: "comparison"; comparison: string }
  | { screen: "audit"; id?: string }
  | { screen: "changes"; id: string; turn?: string; branch: boolean }
  | { screen: "session"; id: string; approval?: string; seq?: number };

/** `computer` is this device's id on an added computer. It is unset for the computer that serves the app. */
export type Route = Screen & { computer?: string };

export type Hrefs = ReturnType<typeof hrefsOn>;

export function hrefsOn(computer: () => string | undefined) {
  const on = (path: string) => (computer() ? `#/on/${computer()}${path}` : `#${path}`);
  return {
    home: `#${PLAIN_SCREENS.home}`,
    search: `#${PLAIN_SCREENS.search}`,
    settings: `#${PLAIN_SCREENS.settings}`,
    addComputer: `#${PLAIN_SCREENS.addComputer}`,
    get new() {
      return on(PLAIN_SCREENS.new);
    },
    get compare() {
      return on(PLAIN_SCREENS.compare);
    },
    comparison: (id: string) => on(`/compare/${id}`),
    get agents() {
      return on(PLAIN_SCREENS.agents);
    },
    get devices() {
      return on(PLAIN_SCREENS.devices);
    },
    get addPhone() {
      return on(PLAIN_SCREENS.addPhone);
    },
    get projects() {
      return on(PLAIN_SCREENS.projects);
    },
    get rules() {
      return on(PLAIN_SCREENS.rules);
    },
    get servers() {
      return on(PLAIN_SCREENS.servers);
    },
    audit: (session?: string) => on(session ? `/sessions/${session}/audit` : "/audit"),
    changes: (session: string, turn?: string) =>
      on(`/sessions/${session}/changes${turn ? `?${new URLSearchParams({ turn })}` : ""}`),
    branch: (session: string) => on(`/sessions/${session}/branch`),
    session: (id: string) => on(`/sessions/${id}`),
    approval: (session: string | null, id: string) =>
      on(`${session ? `/sessions/${session}` : ""}/approvals/${id}`),
    entry: (session: string, seq: number) => on(`/sessions/${session}/entries/${seq}`),
  };
}

/** Links to screens about the current computer. */
export const href: Hrefs = hrefsOn(() => route.peek().computer);

/** Links to screens about the computer that serves the app. */
export const ownHref = hrefsOn(() => undefined);

export const route = signal(readAddress());

addEventListener("hashchange", () => {
  route.value = readAddress();
});

function readAddress(): Route {
  const target = followLink();
  if (target) history.replaceState(null, "", target);
  const [, computer, path = ""] = location.hash.match(/^#(?:\/on\/([\w-]+))?(.*)$/) ?? [];
  return { ...readScreen(path), computer };
}

/** Returns the route that replaces a pairing or notification link. This takes a pairing code out of the URL. */
function followLink() {
  const offered = readOffer(location.href);
  if (offered) {
    pairingOffer.value = offered;
    return servesApp(offered) ? href.home : href.addComputer;
  }

  const opened = location.hash.match(/^#open=([\w-]*)(?:\/([\w-]*))?(?:\/([\w-]+))?\/?$/);
  if (!opened) return;
  const [, device, session, approval] = opened;
  const own = pairings.peek().find(servesApp);
  const there = hrefsOn(() => (device === own?.device ? undefined : device));
  if (approval) return there.approval(session || null, approval);
  return session ? there.session(session) : there.home;
}

function readScreen(path: string): Screen {
  const [, id, approval, seq] =
    path.match(/^\/sessions\/([\w-]+)(?:\/approvals\/([\w-]+)|\/entries\/(\d+))?$/) ?? [];
  if (id) return { screen: "session", id, approval, seq: seq ? Number(seq) : undefined };
  const [, alone] = path.match(/^\/approvals\/([\w-]+)$/) ?? [];
  if (alone) return { screen: "approval", approval: alone };
  const [, comparison] = path.match(/^\/compare\/([\w-]+)$/) ?? [];
  if (comparison) return { screen: "comparison", comparison };
  const [, changed, query, branch] = path.match(/^\/sessions\/([\w-]+)\/(?:changes(\?.*)?|(branch))$/) ?? [];
  const turn = new URLSearchParams(query).get("turn") ?? undefined;
  if (changed) return { screen: "changes", id: changed, turn, branch: Boolean(branch) };
  const audit = path.match(/^(?:\/sessions\/([\w-]+))?\/audit$/);
  if (audit) return { screen: "audit", id: audit[1] };
  const screens = Object.keys(PLAIN_SCREENS) as (keyof typeof PLAIN_SCREENS)[];
  return { screen: screens.find((screen) => PLAIN_SCREENS[screen] === path) ?? "home" };
}
