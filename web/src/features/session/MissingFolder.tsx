import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { outboxOf } from "../../data/session/outbox";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { useResource } from "../../ui/useResource";
import { Warning } from "./Warnings";

const MoveSheet = lazySheet(async () => (await import("./MoveSheet")).MoveSheet);

/** Warns if the session's folder was renamed or deleted, and lets the user say where it is now. */
export function MissingFolder({ session }: { session: Session }) {
  const { id, status, activeAt, cwd, worktree } = session;
  // Renaming a folder sends no event, but the next prompt is refused, so check again after a refusal.
  const refused = outboxOf(id).filter(({ refusal }) => refusal).length;
  const inputs = [id, status, activeAt, cwd, worktree?.project, refused];
  const { data } = useResource(() => api.folderState(id), inputs);
  const [moving, setMoving] = useState(false);
  return (
    <div class="warnings" aria-live="polite">
      {data?.missing && <Warning text={t.move.missing(data.missing)} urgent onOpen={() => setMoving(true)} />}
      {moving && <MoveSheet session={session} onClose={() => setMoving(false)} />}
    </div>
  );
}
