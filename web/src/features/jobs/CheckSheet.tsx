import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { ActionButton } from "../../ui/ActionButton";
import { TextButton } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { LongText } from "../../ui/text/LongText";
import { words as projects } from "../projects/i18n";
import { ProjectSheet } from "../projects/ProjectSheet";
import { jobsApi } from "./api";
import { words } from "./i18n";
import { JobDetails } from "./JobDetails";
import { useCheckCommand } from "./useCheckCommand";

export function CheckSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const { id, check: job, worktree, cwd } = session;
  const { command, error, reload } = useCheckCommand(session);
  const [isEditing, setEditing] = useState(false);
  if (isEditing) return <ProjectSheet folder={worktree?.project ?? cwd} onClose={() => setEditing(false)} />;

  const isRunning = job?.state === "running";
  return (
    <Sheet title={words.kinds.check} onClose={onClose}>
      {command === undefined && <LoadingOrError error={error} onRetry={reload} />}
      {command === null && (
        <EmptyState icon="pulse" title={words.check.none} detail={words.check.noneDetail} />
      )}
      {command && (
        <p class="code job-command">
          <LongText text={command} exact />
        </p>
      )}
      {command && !job && <p class="muted">{words.check.notRun}</p>}
      {job?.stale && !isRunning && (
        <Callout tone="quiet" title={words.check.stale}>
          {words.check.staleDetail}
        </Callout>
      )}
      {job && <JobDetails session={id} job={job.id} onSent={onClose} />}
      {command && !isRunning && (
        <ActionButton label={words.check.run} action={() => jobsApi().start(id, { kind: "check" })} />
      )}
      <TextButton label={projects.settings} onClick={() => setEditing(true)} />
    </Sheet>
  );
}
