import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { TextEditor } from "../../ui/TextEditor";
import { useAction } from "../../ui/useAction";

export function RenameSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const [error, setError] = useState("");
  const { busy, run } = useAction(setError);
  return (
    <Sheet title={t.manage.rename} onClose={onClose}>
      <TextEditor
        label={t.manage.title}
        initial={session.title ?? ""}
        busy={busy}
        onSave={(title) => run(() => api.editSession(session.id, { title: title.trim() }).then(onClose))}
        onCancel={onClose}
      >
        {error && <Callout tone="danger" title={error} alert />}
      </TextEditor>
    </Sheet>
  );
}
