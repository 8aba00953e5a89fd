import { signal } from "@preact/signals";
import { ApiError } from "../../api/http";

const RETRY_MS = 1_000;

/** Why the panel is not ready, if the daemon has refused or not answered. */
export const setupError = signal<ApiError | "unreachable" | null>(null);

/** Runs `task` until the daemon answers it. Gives the function that stops trying. */
export function retryUntilAnswered(task: (signal: AbortSignal) => Promise<void>) {
  const stopped = new AbortController();
  const { signal } = stopped;
  async function attempt() {
    if (signal.aborted) return;
    try {
      await task(signal);
      if (!signal.aborted) setupError.value = null;
    } catch (error) {
      if (signal.aborted) return;
      const refused = error instanceof ApiError && error.code !== "unavailable";
      setupError.value = refused ? error : "unreachable";
      if (!refused) setTimeout(attempt, RETRY_MS);
    }
  }
  // Later, so that an effect which calls this depends on nothing that the task reads.
  queueMicrotask(attempt);
  return () => {
    stopped.abort();
    setupError.value = null;
  };
}
