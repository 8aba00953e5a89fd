import { useState } from "preact/hooks";

/** Returns the first items of a list that may be too long to render, and a button that shows more. */
export function useShowMore<T>(all: T[], step: number, label: (hidden: number) => string) {
  const [count, setCount] = useState(step);
  const more = all.length > count && (
    <button type="button" class="show-more" onClick={() => setCount(count + step)}>
      {label(all.length - count)}
    </button>
  );
  return { shown: all.slice(0, count), more };
}
