import type { Job } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { words } from "./i18n";
import { hasFailed, toneOf } from "./state";
import "./jobs.css";

/** A check's result in a few words. One that is out of date says only that, since it may no longer hold. */
export function CheckLabel({ job }: { job: Job }) {
  const isStale = job.stale && job.state !== "running";
  const icon = hasFailed(job)
    ? "failed"
    : job.state === "passed"
      ? "done"
      : job.state === "running"
        ? "current"
        : "absent";
  return (
    <span class={`check-label ${isStale ? "muted" : toneOf(job)}`}>
      <Icon name={isStale ? "history" : icon} />
      <span class="one-line">{isStale ? words.check.stale : words.check.states[job.state]}</span>
    </span>
  );
}
