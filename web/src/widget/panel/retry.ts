import { signal } from "@preact/signals";
import { ApiError } from "../../api/http";

const RETRY_MS = 1_000;

/** Why the panel isn't ready: the daemon's error, or "unreachable" if it didn't answer. */
export const setupError = signal<ApiError | "unreachable" | null>(null);

/** Retries `task` until the daemon accepts or refuses it. Returns a function that stops retrying. */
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
  // The task starts later, so that an effect which calls this doesn't subscribe to the signals that it reads.
  queueMicrotask(attempt);
  return () => {
    stopped.abort();
    setupError.value = null;
  };
}
