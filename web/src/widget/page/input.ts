/** Returns true if the event is meant for the widget. The page's own listeners then never receive it. */
type Handler = (event: Event) => boolean;

/** Adds a handler that runs before the others. Returns a function that removes it. */
export type Intercept = (handler: Handler) => () => void;

const TYPES = `pointerdown pointermove pointerup pointercancel mousedown mouseup click dblclick auxclick
  contextmenu touchstart touchend keydown keyup focus blur focusin focusout`.split(/\s+/);

/**
 * Listens for input before the page's own scripts start. Listeners run in the order they were added, so only these can
 * hide an event from the page's focus traps and outside-click handlers.
 */
export function interceptInput(): Intercept {
  let handlers: Handler[] = [];
  const listener = (event: Event) => {
    if (event.isTrusted && handlers.some((handler) => handler(event))) event.stopImmediatePropagation();
  };
  for (const type of TYPES) addEventListener(type, listener, true);

  return (handler) => {
    handlers = [handler, ...handlers];
    return () => {
      handlers = handlers.filter((other) => other !== handler);
    };
  };
}
