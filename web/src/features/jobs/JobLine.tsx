import type { Job } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { ExactText } from "../../ui/text/ExactText";
import { words } from "./i18n";
import { stateName, toneOf } from "./state";
import "./jobs.css";

const PREVIEW_CHARS = 200;

/** What goes in a `line`: the job's kind, its command and its state. */
export function JobLine(job: Pick<Job, "kind" | "state"> & { command?: string }) {
  return (
    <>
      <Icon name="execute" />
      <span class="line-state">{words.kinds[job.kind]}</span>
      <span class={job.command ? "line-text command" : "line-text"}>
        <ExactText
          text={job.command === "" ? words.setup.filling : (job.command ?? "").slice(0, PREVIEW_CHARS)}
        />
      </span>
      <span class={`line-state ${toneOf(job)}`}>{stateName(job)}</span>
    </>
  );
}
