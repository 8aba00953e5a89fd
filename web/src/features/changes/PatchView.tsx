import { Fragment } from "preact";
import { useMemo, useState } from "preact/hooks";
import { commentsOf, type DiffLocation, isAt } from "../../data/session/comments";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { useResource } from "../../ui/useResource";
import { useShowMore } from "../../ui/useShowMore";
import { CommentEditor } from "./CommentEditor";
import type { Token } from "./highlight";
import { type PatchLine, readPatch } from "./patch";

const LINES_AT_A_TIME = 400;
const LINE_CHARS = 1_000;
const QUOTE_CHARS = 300;
const TAGS = { added: "ins", removed: "del", same: "span" } as const;

type Props = { session: string; path: string; patch: string };

/** Shows one file's diff, with the user's comments under their lines. */
export function PatchView({ session, path, patch }: Props) {
  const lines = useMemo(() => readPatch(patch), [patch]);
  const { shown, more } = useShowMore(lines ?? [], LINES_AT_A_TIME, t.moreLines);
  // The lines are shown without waiting for syntax highlighting, and stay plain if it fails.
  const { data: tokens } = useResource(
    async () => (await import("./highlight")).highlight(path, shown),
    [lines, shown.length],
  );
  const [editing, setEditing] = useState<PatchLine>();
  const comments = commentsOf(session).value;

  if (!lines) {
    return (
      <pre class="code">
        <LongText text={patch} exact />
      </pre>
    );
  }

  const widest = shown.reduce((most, { number }) => Math.max(most, number), 10);
  return (
    <div class="patch" style={{ "--digits": String(widest).length }}>
      {shown.map((line, index) => {
        const place = locationOf(path, line);
        const comment = comments.find((comment) => isAt(comment, place));
        return (
          <Fragment key={index}>
            {index > 0 && shown[index - 1]?.hunk !== line.hunk && <hr />}
            <Row
              line={line}
              tokens={tokens?.get(line)}
              active={line === editing}
              onTap={() => setEditing(line)}
            />
            {line === editing && (
              <CommentEditor
                session={session}
                place={place}
                comment={comment}
                onClose={() => setEditing(undefined)}
              />
            )}
            {line !== editing && comment && (
              <button type="button" class="line-comment" onClick={() => setEditing(line)}>
                <Icon name="comment" />
                <span class="plain">{comment.text}</span>
              </button>
            )}
          </Fragment>
        );
      })}
      {more}
    </div>
  );
}

function locationOf(path: string, { number, change, text }: PatchLine): DiffLocation {
  // Don't cut a surrogate pair in half, because the daemon rejects JSON with a lone surrogate.
  const quote = text.length > QUOTE_CHARS ? `${text.slice(0, QUOTE_CHARS).replace(/\p{Cs}$/u, "")}…` : text;
  return { path, line: number, removed: change === "removed", quote };
}

function Row({
  line,
  tokens,
  active,
  onTap,
}: {
  line: PatchLine;
  tokens?: Token[];
  active: boolean;
  onTap(): void;
}) {
  const Tag = TAGS[line.change];
  const [whole, setWhole] = useState(false);
  const hidden = line.text.length - LINE_CHARS;
  return (
    <>
      <button type="button" class={`patch-line ${line.change}`} aria-expanded={active} onClick={onTap}>
        <span class="line-number">{line.number}</span>
        <Tag>
          {tokens?.map(({ text, scope }) => (
            <span class={scope}>
              <ExactText text={text} />
            </span>
          )) ?? <ExactText text={line.text.slice(0, LINE_CHARS)} />}
        </Tag>
      </button>
      {hidden > 0 && !whole && (
        <button type="button" class="show-more" onClick={() => setWhole(true)}>
          {t.moreCharacters(hidden)}
        </button>
      )}
      {whole && (
        <p class="code">
          <LongText text={line.text.slice(LINE_CHARS)} exact />
        </p>
      )}
      {line.endsBare && line.change !== "same" && <p class="patch-note">{t.changes.noNewline}</p>}
    </>
  );
}
