import { Fragment } from "preact";
import { useState } from "preact/hooks";
import type { UndoFile } from "../../api/types";
import { host } from "../../data/host";
import { href } from "../../data/route";
import { TextButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { Phrase } from "../../ui/text/Phrase";
import { useShowMore } from "../../ui/useShowMore";
import { FilePath } from "./FilePath";

const FILES_AT_A_TIME = 100;

/** The list in which the files to undo are ticked, and what is ticked. `nothing` heads it if none can be undone. */
export function useUndoChoice(files: UndoFile[], lead: string, nothing: string) {
  const [ticks, setTicks] = useState(new Map<string, boolean>());
  const [wholes, setWholes] = useState(new Map<string, boolean>());
  const { shown, more } = useShowMore(files, FILES_AT_A_TIME, t.changes.moreFiles);
  const free = files.filter(({ blocked }) => !blocked);
  const isTicked = ({ path, blocked, selected }: UndoFile) => !blocked && (ticks.get(path) ?? selected);
  const paths = free.filter(isTicked).map(({ path }) => path);
  const allTicked = paths.length === free.length;
  // The user can undo the whole file, others' edits included, even after the agent's part has been undone.
  const offersWhole = (file: UndoFile) => file.partial && (isTicked(file) || file.blocked === "undone");
  const whole = files.filter((file) => offersWhole(file) && wholes.get(file.path)).map(({ path }) => path);
  const count = new Set([...paths, ...whole]).size;

  const list = files.length > 0 && (
    <>
      <div class="row-line">
        <p class="detail">{free.length || files.some(offersWhole) ? lead : nothing}</p>
        {free.length > 1 && (
          <TextButton
            label={allTicked ? t.undo.selectNone : t.undo.selectAll}
            onClick={() => setTicks(new Map(free.map(({ path }) => [path, !allTicked])))}
          />
        )}
      </div>
      <div class="rows">
        {shown.map((file) => (
          <Fragment key={file.path}>
            <Row
              file={file}
              ticked={isTicked(file)}
              onTick={(ticked) => setTicks(new Map(ticks).set(file.path, ticked))}
            />
            {offersWhole(file) && (
              <label class="row undo-whole">
                <input
                  type="checkbox"
                  checked={whole.includes(file.path)}
                  onChange={({ currentTarget }) =>
                    setWholes(new Map(wholes).set(file.path, currentTarget.checked))
                  }
                />
                <span class="row-text">
                  {t.undo.whole}
                  <span class="detail caution">{t.undo.wholeDetail}</span>
                </span>
              </label>
            )}
          </Fragment>
        ))}
        {more}
      </div>
    </>
  );
  return { paths, whole, count, list };
}

function Row({ file, ticked, onTick }: { file: UndoFile; ticked: boolean; onTick(ticked: boolean): void }) {
  const { path, oldPath, status, reported, blocked, undoFirst, caution, partial } = file;
  const effect = t.undo.effect[partial && status === "modified" ? "partial" : status];
  return (
    <label class="row">
      <input type="checkbox" checked={ticked} disabled={Boolean(blocked)} onChange={() => onTick(!ticked)} />
      <span class="row-text">
        <FilePath path={path} />
        <span class="detail">
          {blocked ? t.undo.blocked[blocked] : <Phrase text={effect} values={{ oldPath }} />}
        </span>
        {undoFirst && <UndoFirst turn={undoFirst} />}
        {!blocked && (caution || !reported) && (
          <span class="detail caution">{caution ? t.undo.caution[caution] : t.undo.unreported}</span>
        )}
      </span>
    </label>
  );
}

function UndoFirst({ turn: { session, turn, title } }: { turn: NonNullable<UndoFile["undoFirst"]> }) {
  const advice = t.undo.first(title);
  // The widget's panel has no Changes screen to link to.
  if (host().panel) return <span class="detail">{advice}</span>;
  return (
    <a class="text-button undo-first" href={href.changes(session, turn)}>
      {advice}
    </a>
  );
}
