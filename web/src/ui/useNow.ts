import { useEffect, useState } from "preact/hooks";

/** The time, with a redraw every `everyMs`. */
export function useNow(everyMs: number) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}
