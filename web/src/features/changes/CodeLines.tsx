import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { commentsOf, type DiffLocation, isAt } from "../../data/session/comments";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ExactText } from "../../ui/text/ExactText";
import { LongText } from "../../ui/text/LongText";
import { useResource } from "../../ui/useResource";
import { CommentEditor } from "./CommentEditor";
import type { Token } from "./highlight";
import { words } from "./i18n";
import type { PatchLine } from "./patch";

const LINE_CHARS = 1_000;
const QUOTE_CHARS = 300;
const TAGS = { added: "ins", removed: "del", same: "span" } as const;

type Props = {
  session: string;
  path: string;
  lines: PatchLine[];
  /** The number of a line to point out. */
  marked?: number;
};

/** Shows lines of a diff or a file, with the user's comments under them. */
export function CodeLines({ session, path, lines, marked }: Props) {
  // The lines are shown without waiting for syntax highlighting, and stay plain if it fails.
  const { data: tokens } = useResource(
    async () => (await import("./highlight")).highlight(path, lines),
    [lines[0], lines.length],
  );
  const [editing, setEditing] = useState<PatchLine>();
  const comments = commentsOf(session).value;

  const widest = lines.reduce((most, { number }) => Math.max(most, number), 10);
  return (
    <div class="patch" style={{ "--digits": String(widest).length }}>
      {lines.map((line, index) => {
        const place = locationOf(path, line);
        const comment = comments.find((comment) => isAt(comment, place));
        return (
          <Fragment key={`${line.hunk} ${line.change} ${line.number}`}>
            {index > 0 && lines[index - 1]?.hunk !== line.hunk && <hr />}
            <Row
              line={line}
              tokens={tokens?.get(line)}
              active={line === editing}
              marked={line.number === marked}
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
  marked,
  onTap,
}: {
  line: PatchLine;
  tokens?: Token[];
  active: boolean;
  marked: boolean;
  onTap(): void;
}) {
  const Tag = TAGS[line.change];
  const [whole, setWhole] = useState(false);
  const hidden = line.text.length - LINE_CHARS;
  return (
    <>
      <button
        type="button"
        class={`patch-line ${line.change}`}
        aria-expanded={active}
        aria-current={marked || undefined}
        onClick={onTap}
      >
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
      {line.endsBare && line.change !== "same" && <p class="patch-note">{words.noNewline}</p>}
    </>
  );
}
