import { useEffect, useState } from "preact/hooks";

/** Returns the current time, and renders the component again every `everyMs`. */
export function useNow(everyMs: number) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}
