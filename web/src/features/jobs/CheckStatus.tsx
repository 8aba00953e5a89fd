import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { TextButton } from "../../ui/Button";
import { IconButton } from "../../ui/IconButton";
import { lazySheet } from "../../ui/lazy";
import { isBusy } from "../../ui/StatusLabel";
import { useAction } from "../../ui/useAction";
import { jobsApi } from "./api";
import { CheckLabel } from "./CheckLabel";
import { words } from "./i18n";
import { SendButton } from "./SendButton";
import { hasFailed } from "./state";
import { useCheckCommand } from "./useCheckCommand";

const CheckSheet = lazySheet(async () => (await import("./CheckSheet")).CheckSheet);

/** The check's part of the bar above the composer: its result, which opens its output, and the likely next step. */
export function CheckStatus({ session }: { session: Session }) {
  const { id, check: job, setup, status } = session;
  const { command } = useCheckCommand(session);
  const [isOpen, setOpen] = useState(false);
  const { busy, run } = useAction();
  const start = {
    label: words.check.run,
    disabled: busy,
    onClick: () => run(() => jobsApi().start(id, { kind: "check" })),
  };
  const isShown = !setup && (command === undefined ? job : command !== null);

  function nextStep() {
    if (!job) return <TextButton {...start} />;
    if (job.state === "running" || isBusy(status)) return null;
    if (hasFailed(job) && !job.stale) return <SendButton slim session={id} job={job.id} />;
    return (job.stale || job.state !== "passed") && <IconButton icon="retry" {...start} />;
  }

  return (
    <>
      {isShown && (
        <div class="check-status" aria-live="polite">
          {job && (
            <button type="button" aria-haspopup="dialog" onClick={() => setOpen(true)}>
              <CheckLabel job={job} />
            </button>
          )}
          {nextStep()}
        </div>
      )}
      {isOpen && <CheckSheet session={session} onClose={() => setOpen(false)} />}
    </>
  );
}
