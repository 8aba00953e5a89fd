import { useEffect, useState } from "preact/hooks";

/** Timers don't count the time that a device sleeps, so a long wait is made in steps of this length. */
const STEP_MS = 30_000;

/** Returns those of `times` that are still to come, and renders the component again when one of them passes. */
export function useUpcoming(times: (string | null | undefined)[]) {
  const [, setTick] = useState(0);
  const upcoming = times.filter((time): time is string => Date.parse(time ?? "") > Date.now());
  useEffect(() => {
    if (!upcoming.length) return;
    const render = () => setTick((tick) => tick + 1);
    const timer = setTimeout(
      render,
      Math.min(STEP_MS, ...upcoming.map((time) => Date.parse(time) - Date.now())),
    );
    document.addEventListener("visibilitychange", render);
    return () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", render);
    };
  });
  return upcoming;
}
