import { host } from "../../data/host";
import type { Item } from "../../data/session/fold";
import { Disclosure } from "../../ui/Disclosure";
import { actorName } from "../../ui/text/actorName";
import { LongText } from "../../ui/text/LongText";
import { words } from "./i18n";
import { JobDetails } from "./JobDetails";
import { JobLine } from "./JobLine";

type Props = { session: string; item: Extract<Item, { kind: "job" | "setupSkipped" }> };

export function JobEntry({ session, item }: Props) {
  if (item.kind === "setupSkipped") return <p class="turn-end">{words.setup.skipped(actorName(item.by))}</p>;
  const { id, job: kind, command, state = "running" } = item;
  const line = <JobLine kind={kind} state={state} command={command} />;
  // A widget's token can't read a job's output.
  if (host().panel) return <p class="line">{line}</p>;
  return (
    <Disclosure summary={line}>
      {() => (
        <>
          {command && (
            <p class="code job-command">
              <LongText text={command} exact />
            </p>
          )}
          <JobDetails session={session} job={id} />
        </>
      )}
    </Disclosure>
  );
}
