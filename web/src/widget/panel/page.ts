import { signal } from "@preact/signals";
import { fields } from "../../api/untrustedJson";
import { isImeKey } from "../../ui/ime";
import { UNCOVERED } from "../../ui/Sheet";
import type { FromPanel, PageState, Picked } from "../protocol";
import { readPageState, readPicked } from "./fromPage";
import { words } from "./i18n";

export const pageState = signal<PageState>({ route: "", errors: [], requests: [] });
export const picking = signal(false);
export const shown = signal(false);

/** Any target origin is safe: only the allowed site can embed the panel, and no message is private. */
export const tellPage = (message: FromPanel) => parent.postMessage(message, "*");

export const hide = () => tellPage({ longleash: "hide" });

export const setPicking = (on: boolean) => tellPage({ longleash: "pick", on, hint: words.pickHint });

export function listenToPage(onPicked: (picked: Picked) => void) {
  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    const message = fields(data);
    if (message.longleash === "page") pageState.value = readPageState(message);
    if (message.longleash === "picking") picking.value = message.on === true;
    if (message.longleash === "shown") {
      shown.value = message.on === true;
      // Restart the tap guard, so that the click that opened the panel can't also answer an approval.
      document.dispatchEvent(new Event(UNCOVERED));
    }
    if (message.longleash === "picked") {
      const picked = readPicked(message.picked);
      if (picked.tagName) onPicked(picked);
    }
  });

  addEventListener("keydown", (event) => {
    // An open sheet handles Escape itself.
    if (event.key !== "Escape" || isImeKey(event) || document.querySelector("dialog[open]")) return;
    if (picking.peek()) setPicking(false);
    else hide();
  });

  tellPage({ longleash: "ready" });
}
