/** Says whether the event is the widget's, in which case the app never hears of it. */
type Handler = (event: Event) => boolean;

/** Adds a handler ahead of the others, and gives the way to remove it. */
export type Intercept = (handler: Handler) => () => void;

const TYPES = `pointerdown pointermove pointerup pointercancel mousedown mouseup click dblclick auxclick
  contextmenu touchstart touchend keydown keyup focus blur focusin focusout`.split(/\s+/);

/**
 * Listeners run in the order of their adding, so only those added before the app starts can keep an event
 * from its focus traps and its handlers of outside clicks.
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
