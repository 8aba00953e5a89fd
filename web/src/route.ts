import { signal } from "@preact/signals";
import { offerCode } from "./pairing/offer";

export type Route =
  | { screen: "home" | "new" | "agents" | "devices" | "addPhone" }
  | { screen: "session"; id: string; approval?: string };

export const href = {
  home: "#/",
  new: "#/new",
  agents: "#/agents",
  devices: "#/devices",
  addPhone: "#/devices/add",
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
  const screens = ["new", "agents", "devices", "addPhone"] as const;
  return { screen: screens.find((screen) => href[screen] === location.hash) ?? "home" };
}
