import { useEffect } from "preact/hooks";
import { onWake } from "./wake";

/** Calls `reload` when the user comes back from another tab, window or app, where a change sends no event. */
export function useOnReturn(reload: () => void) {
  useEffect(() => {
    const stopWaking = onWake(reload);
    addEventListener("focus", reload);
    return () => {
      stopWaking();
      removeEventListener("focus", reload);
    };
  }, []);
}
