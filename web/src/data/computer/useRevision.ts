import { useLayoutEffect, useState } from "preact/hooks";
import type { Event } from "../../api/types";
import { daemonInfo, lastEvent } from "./current";

/** Rises with each event that `matters`, and at each reconnection, which may have skipped some. */
export function useRevision(isRelevant: (event: Event) => boolean) {
  const [revision, setRevision] = useState(0);
  useLayoutEffect(() => {
    const raise = () => setRevision((count) => count + 1);
    // A subscriber is called at once with the present value, which is no news.
    const [seen, connected] = [lastEvent.peek(), daemonInfo.peek()];
    const stops = [
      lastEvent.subscribe((event) => event && event !== seen && isRelevant(event) && raise()),
      daemonInfo.subscribe((info) => info !== connected && raise()),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }, []);
  return revision;
}
