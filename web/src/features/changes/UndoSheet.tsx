import { useState } from "preact/hooks";
import { api } from "../../data/client";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { words } from "./i18n";
import { useUndoChoice } from "./useUndoChoice";

type Props = {
  session: string;
  turn: string;
  only?: string;
  title: string;
  onClose(): void;
  onUndone?(): void;
};

/** Previews the undo of a turn, or of its one file named by `only`, and then undoes the ticked files. */
export function UndoSheet({ session, turn, only, title, onClose, onUndone }: Props) {
  const preview = useResource(() => api.previewUndo(session, turn), []);
  const [error, setError] = useState("");
  const { busy, run } = useAction((message) => {
    setError(message);
    // The daemon refuses if the files have changed since the preview, so load the preview again.
    preview.reload();
  });

  const files = preview.data?.files.filter(({ path }) => !only || path === only) ?? [];
  const { paths, whole, count, list } = useUndoChoice(files, t.undo.lead, t.undo.nothing);

  async function undo() {
    await api.undo(session, turn, paths, whole);
    onClose();
    onUndone?.();
  }

  return (
    <Sheet title={title} onClose={onClose}>
      {!preview.data && <LoadingOrError error={preview.error} onRetry={preview.reload} />}
      {preview.data && !files.length && (
        <EmptyState icon="undo" title={t.undo.nothing} detail={words.noneInTurn} />
      )}
      {files.length > 0 && (
        <>
          {list}
          <div class="stack sheet-foot">
            {error && <Callout tone="danger" title={error} alert />}
            <Button
              look="primary large"
              label={t.undo.confirm(count)}
              disabled={busy || !count}
              onClick={() => run(undo)}
            />
          </div>
        </>
      )}
    </Sheet>
  );
}
