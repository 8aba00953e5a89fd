import type { ShipFile } from "../../api/types";
import { TextButton } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { useShowMore } from "../../ui/useShowMore";
import { words } from "./i18n";

const FILES_AT_A_TIME = 50;

type Props = {
  files: ShipFile[];
  selected: Set<string>;
  /** Unset if the selection can't be changed. */
  onTick?(paths: string[], ticked: boolean): void;
};

/** The uncommitted files, of which the ticked ones are committed. Those that need a decision come first. */
export function FileChoice({ files, selected, onTick }: Props) {
  const rank = (file: ShipFile) => (file.caution ? 0 : file.selected ? 1 : 2);
  const sorted = files.toSorted((a, b) => rank(a) - rank(b));
  const { shown, more } = useShowMore(sorted, FILES_AT_A_TIME, t.changes.moreFiles);
  // A file with a caution, such as a secret, is only ever ticked by itself.
  const plain = files.filter(({ caution }) => !caution).map(({ path }) => path);
  const hasAll = plain.every((path) => selected.has(path));
  return (
    <div class="ship-files">
      <div class="rows">
        {shown.map(({ path, status, caution }) => (
          <label key={path} class="row compact">
            <input
              type="checkbox"
              checked={selected.has(path)}
              disabled={!onTick || caution === "repository"}
              onChange={({ currentTarget }) => onTick?.([path], currentTarget.checked)}
            />
            <span class="row-text">
              <span class="path">
                <ExactText text={path} />
              </span>
              {caution && <span class="detail caution">{words.cautions[caution]}</span>}
            </span>
            <span class="detail">{t.changes.status[status]}</span>
          </label>
        ))}
        {more}
      </div>
      {onTick && plain.length > 1 && (
        <TextButton
          label={hasAll ? t.undo.selectNone : t.undo.selectAll}
          onClick={() => onTick(hasAll ? [...selected] : plain, !hasAll)}
        />
      )}
    </div>
  );
}
