import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_END_PX = 48;
const NEAR_START_PX = 600;

/**
 * Follows the end while the reader is there, and otherwise keeps their place.
 * `start` changes when an earlier page is put on top, which Safari would not make up for.
 */
export function useScrollPlace(start: unknown, onNearStart: () => void) {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef({ following: true, top: 0, height: 0 });
  const [away, setAway] = useState(false);

  function note(element: HTMLElement) {
    const { scrollTop: top, scrollHeight: height } = element;
    // Only moving up leaves the end. Text that outgrows the screen between two frames does not.
    const atEnd = height - top - element.clientHeight < NEAR_END_PX;
    const following = atEnd || (place.current.following && top >= place.current.top);
    place.current = { following, top, height };
    setAway(!following);
  }

  function toEnd() {
    const element = scroller.current;
    if (!element) return;
    element.scrollTop = element.scrollHeight;
    note(element);
  }

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    const resizes = new ResizeObserver(() => {
      note(element);
      if (place.current.following) toEnd();
    });
    resizes.observe(element);
    resizes.observe(element.firstElementChild);
    return () => resizes.disconnect();
  }, []);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    if (place.current.following) return toEnd();
    element.scrollTop += element.scrollHeight - place.current.height;
    note(element);
  }, [start]);

  const props = {
    ref: scroller,
    onScroll({ currentTarget }: { currentTarget: HTMLElement }) {
      note(currentTarget);
      if (!place.current.following && place.current.top < NEAR_START_PX) onNearStart();
    },
    // What the reader opens must grow downwards, not push its own first line off the screen.
    onClickCapture({ target }: MouseEvent) {
      if ((target as Element).closest("[aria-expanded=false], .show-more")) place.current.following = false;
    },
  };
  return { props, away, toEnd };
}
