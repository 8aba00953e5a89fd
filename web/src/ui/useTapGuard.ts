import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { STEADY_MS, shieldPlaceOf } from "./doubleTapShield";
import { UNCOVERED } from "./Sheet";

const UNCOVERING_EVENTS = ["visibilitychange", UNCOVERED];

export type TapGuard = ReturnType<typeof useTapGuard>;

/**
 * Guards the buttons of a `card` that may appear or change with no tap before it, which the double-tap shield needs.
 * A press counts only if it starts after the card has stayed in place, with the same `content`, for half a second.
 */
export function useTapGuard(card: RefObject<HTMLElement | null>, content: string) {
  const [steady, setSteady] = useState(false);
  const steadySince = useRef(Infinity);
  const pressedAt = useRef<number | null>(null);
  const timer = useRef<number | undefined>(undefined);

  const restartDelay = useCallback(() => {
    steadySince.current = Infinity;
    setSteady(false);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      steadySince.current = performance.now();
      setSteady(true);
    }, STEADY_MS);
  }, []);

  useLayoutEffect(restartDelay, [content]);

  useLayoutEffect(() => {
    // The card is pinned to the bottom of the page, so it moves only when it or the page is resized.
    const resizes = new ResizeObserver(restartDelay);
    resizes.observe(document.body);
    const element = card.current;
    if (element) resizes.observe(element);
    for (const type of UNCOVERING_EVENTS) document.addEventListener(type, restartDelay);
    return () => {
      // An approval that is answered elsewhere uncovers Cancel and Send.
      const answers = element?.querySelector(".approval-actions");
      if (answers) shieldPlaceOf(answers);
      resizes.disconnect();
      for (const type of UNCOVERING_EVENTS) document.removeEventListener(type, restartDelay);
      clearTimeout(timer.current);
    };
  }, [card, restartDelay]);

  /** Returns the props to spread onto a guarded button. */
  return (action: () => void) => ({
    "aria-disabled": !steady,
    onPointerDown() {
      pressedAt.current = performance.now();
    },
    onClick(event: MouseEvent) {
      const byPointer = event.detail > 0;
      const began = (byPointer ? pressedAt.current : null) ?? performance.now();
      pressedAt.current = null;
      if (began >= steadySince.current) action();
    },
  });
}
