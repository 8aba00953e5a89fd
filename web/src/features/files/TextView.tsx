import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { t } from "../../ui/i18n";
import { useFormAction } from "../../ui/useAction";
import { CodeLines } from "../changes/CodeLines";
import type { PatchLine } from "../changes/patch";
import { words } from "./i18n";
import { type Content, type Target, withNextPage } from "./readFile";

const LINES_AT_A_TIME = 400;

type Props = {
  id: string;
  target: Target;
  /** The file's path as the agent is told it in a comment. */
  name: string;
  first: Content<"text">;
};

/** Shows a text from its start, or around the line that a link named. A tap on a line comments on it. */
export function TextView({ id, target, name, first }: Props) {
  const [content, setContent] = useState(first);
  const lines = useMemo(() => linesOf(content.text), [content]);
  const around = Math.min(target.line ?? 0, lines.length);
  const [start, setStart] = useState(around > LINES_AT_A_TIME / 2 ? around - LINES_AT_A_TIME / 4 : 0);
  const [end, setEnd] = useState(start + LINES_AT_A_TIME);
  const shown = useMemo(() => lines.slice(start, end), [lines, start, end]);
  const { busy, run, failure, clearFailure } = useFormAction();

  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    box.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "center" });
  }, []);

  async function showMore() {
    clearFailure();
    if (end + LINES_AT_A_TIME > lines.length) setContent(await withNextPage(id, target, content));
    setEnd(Math.min(end, lines.length) + LINES_AT_A_TIME);
  }

  return (
    <>
      <p class="detail">{t.comments.hint}</p>
      <div ref={box} class="viewed-text">
        {start > 0 && (
          <button
            type="button"
            class="show-more"
            onClick={() => setStart(Math.max(0, start - LINES_AT_A_TIME))}
          >
            {words.earlierLines}
          </button>
        )}
        <CodeLines session={id} path={name} lines={shown} marked={target.line} />
        {(end < lines.length || content.next !== null) && (
          <button type="button" class="show-more" disabled={busy} onClick={() => run(showMore)}>
            {words.laterLines}
          </button>
        )}
      </div>
      {failure}
    </>
  );
}

const linesOf = (text: string) =>
  text
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((text, index): PatchLine => ({ change: "same", number: index + 1, text, hunk: 0, endsBare: false }));
