import { useEffect, useState } from "preact/hooks";
import { useComputer } from "../../data/computer/computers";

/** Whether the approval in the URL was still pending when it was opened. Undefined until that is known. */
export function useWasPending(id?: string) {
  const { overview, online } = useComputer();
  const [checked, setChecked] = useState<{ id: string; pending: boolean }>();
  const known = checked !== undefined && checked.id === id;

  useEffect(() => {
    if (!id || known) return;
    // Refresh first: the list may be older than the notification, or date from before the phone slept.
    overview.refresh().then(
      () => setChecked({ id, pending: overview.approvals.peek().some((approval) => approval.id === id) }),
      // If the refresh fails, this effect runs again when the computer is back online.
      () => {},
    );
  }, [id, known, online.value]);

  return known ? checked.pending : undefined;
}
