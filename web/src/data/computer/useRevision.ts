import { useLayoutEffect, useState } from "preact/hooks";
import type { Event } from "../../api/types";
import { daemonInfo, lastEvent } from "./current";

/** Returns a counter to reload by. It rises on each relevant event, and on reconnecting, which may skip events. */
export function useRevision(isRelevant: (event: Event) => boolean) {
  const [revision, setRevision] = useState(0);
  useLayoutEffect(() => {
    const raise = () => setRevision((count) => count + 1);
    // `subscribe` calls back at once with the current value, which must not count as a change.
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
