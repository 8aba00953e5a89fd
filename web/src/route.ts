import { signal } from "@preact/signals";
import { offerCode } from "./pairing/offer";

export type Route =
  | { screen: "home" | "new" | "agents" | "devices" | "addPhone" | "rules" }
  | { screen: "audit"; id?: string }
  | { screen: "changes"; id: string; turn?: string }
  | { screen: "session"; id: string; approval?: string };

export const href = {
  home: "#/",
  new: "#/new",
  agents: "#/agents",
  devices: "#/devices",
  addPhone: "#/devices/add",
  rules: "#/rules",
  audit: (session?: string) => (session ? `#/sessions/${session}/audit` : "#/audit"),
  changes: (session: string, turn?: string) =>
    `#/sessions/${session}/changes${turn ? `?${new URLSearchParams({ turn })}` : ""}`,
  session: (id: string) => `#/sessions/${id}`,
  approval: (session: string, id: string) => `#/sessions/${session}/approvals/${id}`,
};

export const route = signal(readAddress());

addEventListener("hashchange", () => {
  route.value = readAddress();
});

function readAddress(): Route {
  const [, code] = location.hash.match(/^#pair=(.+)$/) ?? [];
  if (code) {
    history.replaceState(null, "", href.home);
    offerCode(code);
  }

  const [, id, approval] = location.hash.match(/^#\/sessions\/([\w-]+)(?:\/approvals\/([\w-]+))?$/) ?? [];
  if (id) return { screen: "session", id, approval };
  const [, changed, query] = location.hash.match(/^#\/sessions\/([\w-]+)\/changes(\?.*)?$/) ?? [];
  if (changed)
    return { screen: "changes", id: changed, turn: new URLSearchParams(query).get("turn") ?? undefined };
  const audit = location.hash.match(/^#(?:\/sessions\/([\w-]+))?\/audit$/);
  if (audit) return { screen: "audit", id: audit[1] };
  const screens = ["new", "agents", "devices", "addPhone", "rules"] as const;
  return { screen: screens.find((screen) => href[screen] === location.hash) ?? "home" };
}
