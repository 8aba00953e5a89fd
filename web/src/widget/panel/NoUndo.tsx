import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { useResource } from "../../ui/useResource";

/** Warns that there is no undo outside git. It loads with the session, so it is there before any approval. */
export function NoUndo({ session: { id, activeAt } }: { session: Session }) {
  const { data } = useResource(() => api.folderState(id), [id, activeAt]);
  if (!data || data.git) return null;
  return <Callout tone="waiting" title={t.undo.unavailable} />;
}
