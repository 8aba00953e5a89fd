import { useEffect, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import type { Job } from "../../api/types";
import { onWake } from "../../data/computer/wake";
import { errorMessage } from "../../ui/useAction";
import { jobsApi } from "./api";

/** As much as the daemon keeps. */
const KEPT_CHARS = 256 * 1024;
/** The daemon answers within 20 s, even with no news. */
const TIMEOUT_MS = 30_000;
/** The pause between two requests, so that a flood of output leaves time to handle a tap on Stop. */
const PAUSE_MS = 200;
const RETRY_MS = 2_000;

/** `isCut` means that `text` lacks the start of the output. `job` is unset until the daemon first answers. */
type Followed = { job?: Job; text: string; isCut: boolean; error?: string };

/** Follows a job and its output until it ends, through lost connections and restarts of the daemon. */
export function useJobOutput(session: string, id: string) {
  const [followed, setFollowed] = useState<Followed>({ text: "", isCut: false });
  useEffect(() => {
    const closed = new AbortController();
    follow(session, id, closed.signal, setFollowed);
    return () => closed.abort();
  }, [session, id]);
  return followed;
}

async function follow(session: string, id: string, closed: AbortSignal, show: (now: Followed) => void) {
  const api = jobsApi();
  let now: Followed = { text: "", isCut: false };
  let after = 0;
  while (!closed.aborted) {
    const request = new AbortController();
    const giveUp = () => request.abort();
    const stopWaking = onWake(giveUp);
    const timer = setTimeout(giveUp, TIMEOUT_MS);
    closed.addEventListener("abort", giveUp);
    let isFinal = false;
    try {
      const wait = now.job !== undefined && !now.error;
      const { job, output, from, next } = await api.output(session, id, { after, wait }, request.signal);
      const text = from > after ? output : now.text + output;
      const isCut = now.isCut || from > after || text.length > KEPT_CHARS;
      now = { job, text: text.slice(-KEPT_CHARS), isCut };
      after = next;
      isFinal = job.state !== "running";
    } catch (error) {
      if (request.signal.aborted) continue;
      now = { ...now, error: errorMessage(error) };
      isFinal = error instanceof ApiError && error.code !== "unavailable";
    } finally {
      stopWaking();
      clearTimeout(timer);
      closed.removeEventListener("abort", giveUp);
    }
    if (!closed.aborted) show(now);
    if (isFinal) return;
    await new Promise((resume) => setTimeout(resume, now.error ? RETRY_MS : PAUSE_MS));
  }
}
