import type { ShipFailure } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { ScrollBox } from "../../ui/ScrollBox";
import { Copyable } from "../../ui/text/Copyable";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { Phrase } from "../../ui/text/Phrase";
import { useShowMore } from "../../ui/useShowMore";
import { JobOutput } from "../jobs/JobOutput";
import { wordsFor } from "./failureWords";
import { words } from "./i18n";

const FILES_AT_A_TIME = 20;

type Props = { session: string; failure: ShipFailure; base: string | null; remote: string | null };

/** Says why something can't be shipped, with the files, the output and the command that go with that. */
export function FailureView({ session, failure, base, remote }: Props) {
  const { files, output, run, jobId } = failure;
  const { title, detail } = wordsFor(failure);
  const { shown, more } = useShowMore(files, FILES_AT_A_TIME, t.changes.moreFiles);
  return (
    <>
      <Callout tone="danger" title={title} alert>
        {detail && <Phrase text={detail} values={{ base, remote }} />}
      </Callout>
      {files.length > 0 && (
        <div class="code">
          {shown.map((path) => (
            <div key={path}>
              <ExactText text={path} />
            </div>
          ))}
          {more}
        </div>
      )}
      {jobId ? (
        <JobOutput session={session} job={jobId} />
      ) : (
        output && (
          <ScrollBox class="code ship-output">
            <LongText text={output} />
          </ScrollBox>
        )
      )}
      {run && (
        <div class="field">
          {words.run}
          <Copyable text={run} block />
        </div>
      )}
    </>
  );
}
