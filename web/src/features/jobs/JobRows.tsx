import type { FunctionComponent } from "preact";
import type { Session } from "../../api/types";
import { actionRows } from "../../ui/actionRows";
import { isBusy } from "../../ui/StatusLabel";
import { useFormAction } from "../../ui/useAction";
import { words as projects } from "../projects/i18n";
import { ProjectSheet } from "../projects/ProjectSheet";
import { jobsApi } from "./api";
import { CheckSheet } from "./CheckSheet";
import { CommandSheet } from "./CommandSheet";
import { words } from "./i18n";

export type JobSheet = FunctionComponent<{ session: Session; onClose(): void }>;

const SessionProjectSheet: JobSheet = ({ session: { worktree, cwd }, onClose }) => (
  <ProjectSheet folder={worktree?.project ?? cwd} onClose={onClose} />
);

type Props = { session: Session; onOpen(sheet: JobSheet): void; onDone(): void };

/** The rows of a session's settings that lead to its commands, its check and its setup. */
export function JobRows({ session: { id, worktree, setup, status }, onOpen, onDone }: Props) {
  const { busy, run, failure } = useFormAction();
  const setUpAgain = () => run(() => jobsApi().start(id, { kind: "setup" }).then(onDone));
  const row = actionRows(busy);
  return (
    <>
      <div class="rows">
        {row("execute", words.command.title, () => onOpen(CommandSheet))}
        {row("pulse", words.kinds.check, () => onOpen(CheckSheet))}
        {worktree && !setup && !isBusy(status) && row("retry", words.setup.again, setUpAgain)}
        {row("sliders", projects.settings, () => onOpen(SessionProjectSheet))}
      </div>
      {failure}
    </>
  );
}
