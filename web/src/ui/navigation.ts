// Each open sheet has an entry in the browser's history, so that Back closes it. An entry's state counts the sheets
// under it, and `reconcile` adds or leaves entries until that count is true.

import { hasUnsavedSheet, openSheets } from "./openSheets";

/** Whether a `history.go` of ours is under way. Another navigation meanwhile would race with it. */
let isTraversing = false;
/** A navigation that waits until the sheets' entries have been left. */
let pending: (() => void) | undefined;
/** Navigations that wait until the user has closed every sheet. */
const postponed: (() => void)[] = [];

const entryDepth = (): number => history.state?.sheets ?? 0;
const sheetsHere = () => openSheets.peek().filter(({ address }) => address === location.href);

/** Goes to another screen. Unlike `location.assign`, it leaves no entry of an open sheet behind in the history. */
export function navigate(href: string, { replace = false } = {}) {
  pending = () => {
    // Going to the address that is already shown sends no `hashchange`.
    if (href === location.hash) closeAll();
    else if (replace) location.replace(href);
    else location.assign(href);
  };
  reconcile();
}

/** Runs `leave`, which reloads or navigates, once no sheet is open. */
export function afterSheets(leave: () => void) {
  postponed.push(leave);
  reconcile();
}

/** The widget's panel must not call this, because a frame shares the history of the page that holds it. */
export function keepSheetsInHistory() {
  // The delay lets one sheet replace another in the same entry. After a reload, this leaves the old sheets' entries.
  openSheets.subscribe(() => queueMicrotask(reconcile));

  addEventListener("popstate", () => {
    const sheets = sheetsHere();
    if (!isTraversing && entryDepth() < sheets.length) sheets.at(-1)?.dismiss();
    isTraversing = false;
    // The dismissed sheet is gone after the next render, unless it is asking about its text.
    setTimeout(reconcile);
  });

  addEventListener("hashchange", () => {
    for (const sheet of openSheets.peek()) if (sheet.address !== location.href) sheet.close();
  });

  addEventListener("click", (event) => {
    const href = (event.target as Element).closest("a:not([target])")?.getAttribute("href");
    const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!href?.startsWith("#") || opensTab || event.defaultPrevented || !entryDepth()) return;
    event.preventDefault();
    navigate(href);
  });

  addEventListener("beforeunload", (event) => hasUnsavedSheet() && event.preventDefault());
}

function closeAll() {
  for (const sheet of openSheets.peek()) sheet.close();
}

function reconcile() {
  if (isTraversing) return;
  const wanted = pending ? 0 : sheetsHere().length;
  if (entryDepth() > wanted) {
    isTraversing = true;
    return history.go(wanted - entryDepth());
  }
  while (entryDepth() < wanted) history.pushState({ ...history.state, sheets: entryDepth() + 1 }, "");

  const go = pending;
  pending = undefined;
  if (go) go();
  else if (!openSheets.peek().length) for (const leave of postponed.splice(0)) leave();
}
