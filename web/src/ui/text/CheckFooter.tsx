import { Button } from "../Button";
import { Callout } from "../Callout";
import { t } from "../i18n";
import { Ticked } from "./DaemonMessage";

type Props = { answered: boolean; error?: string; working: string; onAgain(): void };

/** Ends the sheet of a check: says that it runs or why it couldn't, and offers it again once it is over. */
export function CheckFooter({ answered, error, working, onAgain }: Props) {
  if (!answered && !error) return <p class="working">{working}</p>;
  return (
    <>
      {error && (
        <Callout tone="danger" title={t.doctor.failed} alert>
          <Ticked text={error} />
        </Callout>
      )}
      <Button look="large" label={t.doctor.again} onClick={onAgain} />
    </>
  );
}
