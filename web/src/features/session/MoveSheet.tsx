import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { ActionButton } from "../../ui/ActionButton";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { FolderPicker } from "../folders/FolderPicker";
import { ClosesTerminal } from "../terminal/ClosesTerminal";

/** Changes the folder of a session, or the project folder of its worktree. */
export function MoveSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const [folder, setFolder] = useState("");
  return (
    <Sheet title={t.move.title} onClose={onClose}>
      <p class="muted">{session.worktree ? t.move.projectLead : t.move.lead}</p>
      <FolderPicker folder={folder} onChoose={setFolder} />
      <ClosesTerminal terminal={session.terminal} />
      <div class="stack sheet-foot">
        <ActionButton
          label={t.move.confirm}
          disabled={!folder.trim()}
          action={() => api.move(session.id, folder.trim()).then(onClose)}
        />
      </div>
    </Sheet>
  );
}
