import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { UndoFile } from "../api/types";
import { t } from "../i18n";
import { Phrase } from "../text/Phrase";
import { Callout } from "../ui/Callout";
import { Empty } from "../ui/Empty";
import { Pending } from "../ui/Pending";
import { Sheet } from "../ui/Sheet";
import { useAction } from "../ui/useAction";
import { useFirstFew } from "../ui/useFirstFew";
import { useResource } from "../ui/useResource";
import { FilePath } from "./FilePath";

const FILES_AT_A_TIME = 100;

type Props = {
  session: string;
  turn: string;
  only?: string;
  title: string;
  onClose(): void;
  onUndone?(): void;
};

/** Previews undoing a turn, or `only` one of its files, and undoes what is ticked. */
export function UndoSheet({ session, turn, only, title, onClose, onUndone }: Props) {
  const preview = useResource(() => api.previewUndo(session, turn), []);
  const [ticks, setTicks] = useState(new Map<string, boolean>());
  const [error, setError] = useState("");
  const { busy, run } = useAction((message) => {
    setError(message);
    // A refusal means that the files are no longer as previewed.
    preview.reload();
  });

  const files = preview.answer?.files.filter(({ path }) => !only || path === only) ?? [];
  const { shown, more } = useFirstFew(files, FILES_AT_A_TIME, t.changes.moreFiles);
  const free = files.filter(({ blocked }) => !blocked);
  const isTicked = ({ path, blocked, selected }: UndoFile) => !blocked && (ticks.get(path) ?? selected);
  const paths = free.filter(isTicked).map(({ path }) => path);
  const allTicked = paths.length === free.length;

  async function undo() {
    await api.undo(session, turn, paths);
    onClose();
    onUndone?.();
  }

  return (
    <Sheet title={title} onClose={onClose}>
      {!preview.answer && <Pending error={preview.error} onRetry={preview.reload} />}
      {preview.answer && !files.length && (
        <Empty icon="undo" title={t.undo.nothing} detail={t.changes.noneInTurn} />
      )}
      {files.length > 0 && (
        <>
          <div class="row-line">
            <p class="detail">{free.length ? t.undo.lead : t.undo.nothing}</p>
            {free.length > 1 && (
              <button
                type="button"
                class="text-button"
                onClick={() => setTicks(new Map(free.map(({ path }) => [path, !allTicked])))}
              >
                {allTicked ? t.undo.selectNone : t.undo.selectAll}
              </button>
            )}
          </div>
          <div class="rows">
            {shown.map((file) => (
              <Row
                key={file.path}
                file={file}
                ticked={isTicked(file)}
                onTick={(ticked) => setTicks(new Map(ticks).set(file.path, ticked))}
              />
            ))}
            {more}
          </div>
          <div class="stack sheet-foot">
            {error && <Callout tone="danger" title={error} alert />}
            <button
              type="button"
              class="button primary large"
              disabled={busy || !paths.length}
              onClick={() => run(undo)}
            >
              {t.undo.confirm(paths.length)}
            </button>
          </div>
        </>
      )}
    </Sheet>
  );
}

function Row({ file, ticked, onTick }: { file: UndoFile; ticked: boolean; onTick(ticked: boolean): void }) {
  const { path, oldPath, status, reported, blocked, caution } = file;
  return (
    <label class="row">
      <input type="checkbox" checked={ticked} disabled={Boolean(blocked)} onChange={() => onTick(!ticked)} />
      <span class="row-text">
        <FilePath path={path} />
        <span class="detail">
          {blocked ? t.undo.blocked[blocked] : <Phrase text={t.undo.effect[status]} values={{ oldPath }} />}
        </span>
        {!blocked && (caution || !reported) && (
          <span class="detail caution">{caution ? t.undo.caution[caution] : t.undo.unreported}</span>
        )}
      </span>
    </label>
  );
}
