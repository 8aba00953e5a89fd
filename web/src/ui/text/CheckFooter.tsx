import { Button } from "../Button";
import { Callout } from "../Callout";
import { t } from "../i18n";
import { DaemonMessage } from "./DaemonMessage";

type Props = { answered: boolean; error?: string; working: string; onRetry(): void };

/** The footer of a doctor's or server's check. It shows progress, and then any error and a button to run it again. */
export function CheckFooter({ answered, error, working, onRetry }: Props) {
  if (!answered && !error) return <p class="working">{working}</p>;
  return (
    <>
      {error && (
        <Callout tone="danger" title={t.doctor.failed} alert>
          <DaemonMessage text={error} />
        </Callout>
      )}
      <Button look="large" label={t.doctor.again} onClick={onRetry} />
    </>
  );
}
