import { useEffect, useState } from "preact/hooks";
import { useComputer } from "../../data/computer/computers";

/** Whether the approval that the address names still waited when it was opened. Undefined until that is known. */
export function useWasPending(id?: string) {
  const { overview, online } = useComputer();
  const [checked, setChecked] = useState<{ id: string; pending: boolean }>();
  const known = checked !== undefined && checked.id === id;

  useEffect(() => {
    if (!id || known) return;
    // A push may be quicker than the inbox, or the inbox be from before the phone slept.
    overview.refresh().then(
      () => setChecked({ id, pending: overview.approvals.peek().some((approval) => approval.id === id) }),
      // It is asked again when the computer is back.
      () => {},
    );
  }, [id, known, online.value]);

  return known ? checked.pending : undefined;
}
