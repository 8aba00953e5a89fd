import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { useResource } from "../../ui/useResource";

/** Outside git, says that there is no undo. It is read before any approval arrives, so that it is there before Allow. */
export function NoUndo({ session: { id, activeAt } }: { session: Session }) {
  const { data } = useResource(() => api.folderState(id), [id, activeAt]);
  if (!data || data.git) return null;
  return <Callout tone="waiting" title={t.undo.unavailable} />;
}
