// After a tap, this watches the spot under the finger. When another control appears there, an invisible shield
// covers the spot for half a second, and takes the second tap of a double tap. A keyboard never meets the shield.

import { isTextField } from "./textFields";

/** How long something must have been in place before a tap on it counts. */
export const STEADY_MS = 500;
/** On a slow connection a tap takes effect late, just as an impatient user taps again. */
const WATCH_MS = 5_000;
/** How far from the first tap the second may land. */
const REACH_PX = 28;
const PROBE_PX = 20;
/** The spot itself comes first, and then four points around it. */
const PROBES = [
  [0, 0],
  [-PROBE_PX, -PROBE_PX],
  [PROBE_PX, -PROBE_PX],
  [-PROBE_PX, PROBE_PX],
  [PROBE_PX, PROBE_PX],
] as const;
const CONTROLS = "a, button, input, label, select, summary, textarea, [role=option]";

/** A render may reuse an element for another action, so a control is also known by what it says that it does. */
type Control = { element: Element; meaning: string };

const shield = document.createElement("div");
const changes = new MutationObserver(look);
let spot: { x: number; y: number; controls: (Control | undefined)[] } | undefined;
let isPressed = false;
let pressedShield = false;
let watchTimer: number | undefined;
let shieldTimer: number | undefined;

export function shieldDoubleTaps() {
  shield.className = "tap-shield";
  const listen = <Type extends keyof WindowEventMap>(type: Type, on: (event: WindowEventMap[Type]) => void) =>
    addEventListener(type, on, true);

  listen("pointerdown", (event) => {
    pressedShield = event.target === shield;
    if (!pressedShield) watch(event.clientX, event.clientY);
  });
  listen("pointerup", () => {
    isPressed = false;
  });
  // The shield may be gone by the end of the press. A click from a keyboard or a screen reader has no `detail`.
  for (const type of ["mousedown", "click"] as const)
    listen(type, (event) => {
      if (event.target !== shield && !(pressedShield && event.detail)) return;
      if (type === "click") pressedShield = false;
      event.preventDefault();
      event.stopPropagation();
    });
  listen("resize", look);
  // Someone who scrolls or types has moved on from their tap.
  for (const type of ["pointercancel", "wheel"] as const) listen(type, forget);
  listen("input", ({ target }) => isTextField(target) && forget());
}

function watch(x: number, y: number) {
  forget();
  isPressed = true;
  spot = { x, y, controls: controlsAround(x, y) };
  changes.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  watchTimer = setTimeout(() => {
    spot = undefined;
    changes.disconnect();
  }, WATCH_MS);
}

function forget() {
  pressedShield = false;
  spot = undefined;
  changes.disconnect();
  clearTimeout(watchTimer);
  shield.remove();
}

function look() {
  if (!spot) return;
  const { x, y, controls: before } = spot;
  spot.controls = controlsAround(x, y);
  const isNew = spot.controls.map((control, probe) => control && !isSame(control, before[probe]));
  // An unchanged control may be tapped again at once, whatever happens beside it.
  if (spot.controls[0] ? isNew[0] : isNew.includes(true))
    raiseShield(new DOMRect(x - REACH_PX, y - REACH_PX, 2 * REACH_PX, 2 * REACH_PX));
}

/** A label that ticks or streams while it is being pressed must not lose the press. */
const isSame = (now: Control, before?: Control) =>
  now.element === before?.element && (isPressed || now.meaning === before.meaning);

const elementAt = (x: number, y: number) => document.elementsFromPoint(x, y).find((hit) => hit !== shield);

const controlsAround = (x: number, y: number) => PROBES.map(([dx, dy]) => controlAt(x + dx, y + dy));

function controlAt(x: number, y: number): Control | undefined {
  const hit = elementAt(x, y);
  // The dialog itself is a sheet's backdrop, on which a tap closes the sheet.
  if (hit?.matches("dialog")) return { element: hit, meaning: "" };
  const element = hit?.closest(CONTROLS);
  if (!element || element.matches(":disabled")) return;
  return { element, meaning: element.getAttribute("href") ?? element.ariaLabel ?? element.textContent ?? "" };
}

/** Call this as `buttons` leave the page. Unless the user pressed one, a finger may be on its way to them. */
export function shieldPlaceOf(buttons: Element) {
  const place = buttons.getBoundingClientRect();
  const wasPressed = spot && buttons.contains(elementAt(spot.x, spot.y) ?? null);
  if (!wasPressed && !document.querySelector("dialog")) raiseShield(place);
}

function raiseShield({ x, y, width, height }: DOMRect) {
  shield.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  // Everything outside the topmost modal dialog is inert.
  ([...document.querySelectorAll("dialog")].at(-1) ?? document.body).append(shield);
  clearTimeout(shieldTimer);
  shieldTimer = setTimeout(() => shield.remove(), STEADY_MS);
}
