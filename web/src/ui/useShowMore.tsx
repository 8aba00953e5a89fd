import { useState } from "preact/hooks";

/** The start of a list that may be too long to draw, and the button that shows more of it. */
export function useShowMore<T>(all: T[], step: number, label: (hidden: number) => string) {
  const [count, setCount] = useState(step);
  const more = all.length > count && (
    <button type="button" class="show-more" onClick={() => setCount(count + step)}>
      {label(all.length - count)}
    </button>
  );
  return { shown: all.slice(0, count), more };
}
