import type { Session } from "../../api/types";
import { Disclosure } from "../../ui/Disclosure";
import { Icon } from "../../ui/Icon";
import { CheckLabel } from "../jobs/CheckLabel";
import { JobOutput } from "../jobs/JobOutput";
import { useCheckCommand } from "../jobs/useCheckCommand";
import { words } from "./i18n";

/** The state of the project's check, which expands to its output. It shows nothing if the project has no check. */
export function CheckLine({ session }: { session: Session }) {
  const { id, check } = session;
  const { command } = useCheckCommand(session);
  if (command === null || !(check || command)) return null;
  if (!check || (check.stale && check.state !== "running")) {
    return (
      <p class="line">
        <Icon name="pulse" />
        <span class="line-text">{words.checksFirst}</span>
      </p>
    );
  }
  const summary = (
    <span class="line-text">
      <CheckLabel job={check} />
    </span>
  );
  return <Disclosure summary={summary}>{() => <JobOutput session={id} job={check.id} />}</Disclosure>;
}
