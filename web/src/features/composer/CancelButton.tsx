import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { isDue } from "../../data/session/isDue";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { toast } from "../../ui/Toast";
import { useAction } from "../../ui/useAction";

export const isInTurn = ({ status }: Session) => status === "running" || status === "waiting";

/** Cancels the agent's work. It is shown only while there is something to cancel. */
export function CancelButton({ session, mayBeWorking }: { session: Session; mayBeWorking: boolean }) {
  const { busy, run } = useAction();
  const aboutToRun = session.status === "starting" && session.queue.some(isDue);
  if (!(isInTurn(session) || aboutToRun || mayBeWorking)) return null;

  async function cancel() {
    await api.cancel(session);
    // Between turns the status doesn't change on a cancel, so a toast confirms the tap.
    if (mayBeWorking) toast(t.composer.cancelSent);
  }

  const label = mayBeWorking ? t.composer.cancelWork : t.composer.cancel;
  return (
    <button
      type="button"
      class="round"
      aria-label={label}
      title={label}
      disabled={busy}
      onClick={() => run(cancel)}
    >
      <Icon name="square" />
    </button>
  );
}
