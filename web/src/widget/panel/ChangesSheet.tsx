import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { FileList } from "../../features/changes/FileList";
import { UndoSheet } from "../../features/changes/UndoSheet";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { useResource } from "../../ui/useResource";
import "../../features/changes/changes.css";

/** Shows one turn's changes, which the user can comment on or undo. */
export function ChangesSheet({
  session,
  turn,
  onClose,
}: {
  session: Session;
  turn: string;
  onClose(): void;
}) {
  const { data: changes, error, reload } = useResource(() => api.changes(session.id, turn), []);
  const [undoing, setUndoing] = useState(false);
  const isUndo = changes?.turns.some(({ id, kind }) => id === turn && kind === "undo");
  const undoLabel = isUndo ? t.undo.revert : t.undo.turn;

  if (undoing) return <UndoSheet session={session.id} turn={turn} title={undoLabel} onClose={onClose} />;
  return (
    <Sheet title={t.changes.title} onClose={onClose}>
      {changes ? (
        <FileList
          session={session}
          changes={changes}
          readDiff={({ path }) => api.diff(session.id, turn, path)}
          revision={0}
        />
      ) : (
        <LoadingOrError error={error} onRetry={reload} />
      )}
      {changes?.git && (
        <div class="sheet-foot stack">
          <Button icon="undo" label={undoLabel} onClick={() => setUndoing(true)} />
        </div>
      )}
    </Sheet>
  );
}
