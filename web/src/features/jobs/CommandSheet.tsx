import { useMemo, useState } from "preact/hooks";
import type { Job, Session } from "../../api/types";
import { randomId } from "../../data/session/drafts";
import { Button } from "../../ui/Button";
import { Form } from "../../ui/Form";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { Phrase } from "../../ui/text/Phrase";
import { baseName } from "../../ui/text/path";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { jobsApi } from "./api";
import { words } from "./i18n";
import { JobDetails } from "./JobDetails";

const MOST_EARLIER = 6;

/** Runs one command in the session's folder. It goes on if the sheet is closed, and is shown again on reopening. */
export function CommandSheet({
  session: { id, cwd, leash },
  onClose,
}: {
  session: Session;
  onClose(): void;
}) {
  const [command, setCommand] = useState("");
  const [started, setStarted] = useState<Job>();
  const [fillings, setFillings] = useState(0);
  const { busy, run, failure, clearFailure } = useFormAction();
  const { data } = useResource(() => jobsApi().list(id), [id, started]);
  const jobs = data?.jobs.filter(({ kind }) => kind === "command") ?? [];
  const shown = started ?? jobs.find(({ state }) => state === "running") ?? jobs[0];
  // A command whose secret was masked could not be run again as it reads.
  const earlier = [...new Set(jobs.map((job) => job.command))].filter((line) => !/\[secret\]|\n/.test(line));
  // The id stays the same until a run is confirmed, so a retry after a lost answer doesn't run the command twice.
  const jobId = useMemo(randomId, [command, started]);

  async function start() {
    clearFailure();
    setStarted(await jobsApi().start(id, { kind: "command", command, id: jobId }));
    // With the command left in its field, the second half of a double tap would run it again.
    fillIn("");
  }

  function fillIn(line: string) {
    setCommand(line);
    setFillings(fillings + 1);
  }

  return (
    <Sheet title={words.command.title} onClose={onClose}>
      <Form class="command-form" onSubmit={() => command.trim() && run(start)}>
        <TextField
          key={fillings}
          code
          focused={!fillings}
          label={words.kinds.command}
          initial={command}
          placeholder="git status"
          onText={setCommand}
        />
        <Button type="submit" look="primary" label={words.command.run} disabled={busy || !command.trim()} />
      </Form>
      {earlier.length > 0 && (
        <fieldset class="chip-list" aria-label={words.command.earlier}>
          {earlier.slice(0, MOST_EARLIER).map((line) => (
            <button
              key={line}
              type="button"
              class="chip one-line earlier-command"
              onClick={() => fillIn(line)}
            >
              <ExactText text={line} />
            </button>
          ))}
        </fieldset>
      )}
      <p class="detail">
        <Phrase
          text={leash === "long" ? words.command.fenced : words.command.detail}
          values={{ folder: baseName(cwd) }}
        />
      </p>
      {failure}
      {shown && (
        <>
          <p class="code job-command">
            <LongText text={shown.command} exact />
          </p>
          <JobDetails session={id} job={shown.id} onSent={onClose} />
        </>
      )}
    </Sheet>
  );
}
