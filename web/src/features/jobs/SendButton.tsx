import { signal } from "@preact/signals";
import type { Job } from "../../api/types";
import { Button, TextButton } from "../../ui/Button";
import { useAction, useFormAction } from "../../ui/useAction";
import { jobsApi } from "./api";
import { words } from "./i18n";

/** The jobs that this page has sent. The daemon ignores a second sending, so forgetting them does no harm. */
const sent = signal<string[]>([]);

type Props = {
  session: string;
  job: string;
  kind?: Job["kind"];
  /** Draws it as text, for a bar. */
  slim?: boolean;
  onSent?(): void;
};

/** Prompts the agent with the end of a job's output. */
export function SendButton({ session, job, kind = "check", slim, onSent }: Props) {
  // A toast would be behind a sheet, and a bar has no room for a callout.
  const [inBar, inPlace] = [useAction(), useFormAction()];
  const { busy, run } = slim ? inBar : inPlace;
  const isSent = sent.value.includes(job);
  const Shape = slim ? TextButton : Button;

  async function send() {
    await jobsApi().send(session, job, words.send[kind]);
    sent.value = [...sent.value, job];
    onSent?.();
  }

  return (
    <>
      {inPlace.failure}
      <Shape
        label={isSent ? words.send.done : words.send.action}
        disabled={busy || isSent}
        onClick={() => run(send)}
      />
    </>
  );
}
