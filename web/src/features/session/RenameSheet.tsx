import type { Session } from "../../api/types";
import { api } from "../../data/client";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { TextEditor } from "../../ui/TextEditor";
import { useFormAction } from "../../ui/useAction";

export function RenameSheet({ session, onClose }: { session: Session; onClose(): void }) {
  const { busy, run, failure } = useFormAction();
  return (
    <Sheet title={t.manage.rename} onClose={onClose}>
      <TextEditor
        label={t.manage.title}
        initial={session.title ?? ""}
        busy={busy}
        onSave={(title) => run(() => api.editSession(session.id, { title: title.trim() }).then(onClose))}
        onCancel={onClose}
      >
        {failure}
      </TextEditor>
    </Sheet>
  );
}
