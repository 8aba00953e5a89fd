import type { Job } from "../../api/types";
import { Button } from "../../ui/Button";
import { formatTime } from "../../ui/i18n";
import { useFormAction } from "../../ui/useAction";
import { jobsApi } from "./api";
import { words } from "./i18n";
import { JobOutput } from "./JobOutput";
import { SendButton } from "./SendButton";
import { hasFailed, stateName, toneOf } from "./state";

type Props = { session: string; job: string; onSent?(): void };

/** A job's output and how it ended, with Stop while it runs, and afterwards a way to tell the agent. */
export function JobDetails({ session, job: id, onSent }: Props) {
  const { busy, run, failure } = useFormAction();
  const stop = () => run(() => jobsApi().stop(session, id));
  return (
    <JobOutput session={session} job={id}>
      {(job) => (
        <>
          <p class="detail" role="status">
            <strong class={toneOf(job)}>{stateName(job)}</strong> · {facts(job)}
          </p>
          {failure}
          {job.state === "running" ? (
            <Button look="danger" label={words.stop} disabled={busy} onClick={stop} />
          ) : (
            (job.kind === "command" || hasFailed(job)) && (
              <SendButton session={session} job={id} kind={job.kind} onSent={onSent} />
            )
          )}
        </>
      )}
    </JobOutput>
  );
}

function facts({ exitCode, startedAt, endedAt }: Job) {
  const seconds = Math.max(0, Math.round((Date.parse(endedAt ?? startedAt) - Date.parse(startedAt)) / 1000));
  const took = endedAt && words.took(Math.floor(seconds / 60), seconds % 60);
  return [exitCode && words.exitCode(exitCode), took, formatTime(startedAt)].filter(Boolean).join(" · ");
}
