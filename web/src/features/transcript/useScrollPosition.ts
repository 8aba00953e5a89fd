import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_END_PX = 48;
const NEAR_START_PX = 600;
const ABOVE_REVEALED_PX = 72;

const measure = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) => ({
  top: scrollTop,
  height: scrollHeight,
  window: clientHeight,
  below: scrollHeight - scrollTop - clientHeight,
});

/**
 * Keeps the transcript scrolled to its end while the user is there, and otherwise keeps their position. `start` must
 * change when an earlier page is prepended, because Safari doesn't adjust the scroll position itself.
 */
export function useScrollPosition(start: unknown, onNearStart: () => void) {
  const scroller = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, height: 0, window: 0, below: 0 });
  const following = useRef(true);
  const gesturing = useRef(false);
  const [awayFromEnd, setAwayFromEnd] = useState(false);

  function note(element: HTMLElement) {
    const now = measure(element);
    // A resize can also lower the scroll position, which must not be taken for the user scrolling up.
    const resized = now.height !== last.current.height || now.window !== last.current.window;
    const readerMovedUp = now.top < last.current.top && now.below > 1 && (gesturing.current || !resized);
    if (readerMovedUp) following.current = false;
    else if (now.below < NEAR_END_PX && (resized || now.top > last.current.top)) following.current = true;
    last.current = now;
    gesturing.current = false;
    setAwayFromEnd(!following.current && now.below >= NEAR_END_PX);
  }

  function onGesture() {
    gesturing.current = true;
  }

  function toEnd() {
    const element = scroller.current;
    if (!element) return;
    following.current = true;
    element.scrollTop = element.scrollHeight;
    note(element);
  }

  /** Stops following the end, and scrolls to an earlier entry. */
  function reveal(entry: HTMLElement) {
    const element = scroller.current;
    if (!element) return;
    following.current = false;
    element.scrollTop = entry.offsetTop - ABOVE_REVEALED_PX;
    last.current = measure(element);
    note(element);
  }

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    const resizes = new ResizeObserver(() => {
      note(element);
      if (following.current) toEnd();
    });
    resizes.observe(element);
    resizes.observe(element.firstElementChild);
    // The listeners are passive, so that scrolling never waits for them.
    for (const type of ["wheel", "touchmove"]) element.addEventListener(type, onGesture, { passive: true });
    return () => resizes.disconnect();
  }, []);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    if (following.current) return toEnd();
    element.scrollTop += element.scrollHeight - last.current.height;
    note(element);
  }, [start]);

  const props = {
    ref: scroller,
    onScroll({ currentTarget }: { currentTarget: HTMLElement }) {
      note(currentTarget);
      if (!following.current && last.current.top < NEAR_START_PX) onNearStart();
    },
    // Stop following the end when the user expands something, or its first line would scroll off the screen.
    onClickCapture({ target }: MouseEvent) {
      if ((target as Element).closest("[aria-expanded=false], .show-more")) following.current = false;
    },
  };
  return { props, awayFromEnd, toEnd, reveal };
}
