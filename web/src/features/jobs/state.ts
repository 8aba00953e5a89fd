import type { Job } from "../../api/types";
import { words } from "./i18n";

type Outcome = Pick<Job, "kind" | "state">;

export const hasFailed = ({ state }: Outcome) => state === "failed" || state === "timed_out";

/** Only a check passes. Any other job is simply done. */
export const stateName = ({ kind, state }: Outcome) =>
  state === "passed" && kind !== "check" ? words.done : words.states[state];

/** The class that colours a job's state. */
export function toneOf(job: Outcome) {
  if (hasFailed(job)) return "job-failed";
  return job.state === "running" || job.state === "passed" ? `job-${job.state}` : "muted";
}
