import { useMemo } from "preact/hooks";
import type { ToolDiff } from "../../api/toolCall";
import { t } from "../i18n";
import { useShowMore } from "../useShowMore";
import { type DiffRow, diffRows } from "./diffRows";
import { ExactText } from "./ExactText";
import { FileLink } from "./FileLink";
import { LongText } from "./LongText";
import { relativeTo } from "./path";

const ROWS_AT_A_TIME = 400;
const TAGS = { added: "ins", removed: "del", same: "div", gap: "div" } as const;

export function Diff({ diff, folder }: { diff: ToolDiff; folder?: string }) {
  const rows = useMemo(() => diffRows(diff.before, diff.after), [diff.before, diff.after]);
  const { shown, more } = useShowMore(rows, ROWS_AT_A_TIME, t.moreLines);
  const count = (change: DiffRow["change"]) => rows.filter((row) => row.change === change).length;
  return (
    <figure class="diff">
      <figcaption>
        <span class="diff-path">
          <FileLink path={diff.path}>
            <ExactText text={folder ? relativeTo(folder, diff.path) : diff.path} />
          </FileLink>
        </span>
        <span class="diff-added">+{count("added")}</span>
        <span class="diff-removed">−{count("removed")}</span>
      </figcaption>
      {shown.map(({ change, text }) => {
        const Tag = TAGS[change];
        return (
          <Tag class={`diff-row ${change}`}>
            <LongText text={text} limit={2_000} exact />
          </Tag>
        );
      })}
      {more}
    </figure>
  );
}
