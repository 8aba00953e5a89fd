import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { FolderPicker } from "../folders/FolderPicker";

/** Points a session, or the project of its worktree, at another folder. */
export function MoveSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const [folder, setFolder] = useState("");
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);
  return (
    <Sheet title={t.move.title} onClose={onClose}>
      <p class="muted">{session.worktree ? t.move.projectLead : t.move.lead}</p>
      <FolderPicker folder={folder} onChoose={setFolder} />
      <div class="stack sheet-foot">
        {error && <Callout tone="danger" title={error} alert />}
        <button
          type="button"
          class="button primary large"
          disabled={busy || !folder.trim()}
          onClick={() => run(() => api.move(session.id, folder.trim()).then(onClose))}
        >
          {t.move.confirm}
        </button>
      </div>
    </Sheet>
  );
}
