import type { RefObject } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { UNCOVERED } from "./Sheet";

/** How long something must have been in place before a tap on it counts. */
export const STEADY_MS = 500;
const UNCOVERING_EVENTS = ["visibilitychange", UNCOVERED];

export type TapGuard = ReturnType<typeof useTapGuard>;

/**
 * Stops a tap that was meant for something else from pressing a button in `card`. A press counts only if it starts
 * after the card has stayed in place, with the same `content`, for half a second.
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
    if (card.current) resizes.observe(card.current);
    for (const type of UNCOVERING_EVENTS) document.addEventListener(type, restartDelay);
    return () => {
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
