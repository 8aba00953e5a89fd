import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Http } from "../../api/http";
import type { Job } from "../../api/types";
import { host } from "../../data/host";
import { Button } from "../../ui/Button";
import { ExactText } from "../../ui/text/ExactText";
import { useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { jobsApi } from "./api";
import { words } from "./i18n";
import { JobOutput } from "./JobOutput";
import { toneOf } from "./state";

type Props = {
  session: string;
  job: Job;
  /** The session's computer, if that may not be the current one. */
  http?: Http;
  /** Changes when the card moves in a list, so that a double tap can't also answer the next card. */
  place?: string;
  /** Names the session, where the screen doesn't. It takes the place of the output. */
  children?: ComponentChildren;
};

/** The setup that a session's prompts wait for: Stop while it runs, and Retry and Go on if it didn't pass. */
export function SetupCard({ session, job, http, place = "", children }: Props) {
  const { busy, run } = useAction();
  // Stop and Retry take each other's place.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, place + job.id + job.state);
  const api = jobsApi(http);
  const isRunning = job.state === "running";
  const title = words.setup.states[job.state];
  const button = (look: string, label: string, action: () => Promise<unknown>) => (
    <Button look={look} label={label} {...guarded(() => run(action))} />
  );

  return (
    <fieldset class="setup-job" aria-label={title} disabled={busy}>
      <div role="status">
        <strong class={`status ${toneOf(job)}`}>{title}</strong>
        <p class="detail">
          {isRunning ? words.setup.waits : host().panel ? words.setup.heldInPanel : words.setup.held}
        </p>
      </div>
      {job.command && (
        <p class="path one-line">
          <ExactText text={job.command} />
        </p>
      )}
      {/* A widget's token can neither read a job's output nor start one. */}
      {!host().panel && (
        <>
          {children ?? <JobOutput session={session} job={job.id} />}
          <div ref={buttons} class="button-pair">
            {isRunning && button("small danger", words.stop, () => api.stop(session, job.id))}
            {!isRunning && button("small", words.setup.skip, () => api.skipSetup(session))}
            {!isRunning &&
              button("small primary", words.setup.retry, () => api.start(session, { kind: "setup" }))}
          </div>
        </>
      )}
    </fieldset>
  );
}
