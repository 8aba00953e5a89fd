import { useState } from "preact/hooks";
import type { ChangedFile, Changes, FileDiff, Session } from "../../api/types";
import { t } from "../../ui/i18n";
import { childPath, relativeTo } from "../../ui/text/path";
import { useShowMore } from "../../ui/useShowMore";
import { FileEntry } from "./FileEntry";
import { words } from "./i18n";
import { LineCounts } from "./LineCounts";

const FILES_AT_A_TIME = 100;
/** With at most this many files, those with changed lines start expanded. */
const FEW_FILES = 3;
/** With more files than this, a filter field is shown. */
const MANY_FILES = 20;

type Props = {
  session: Session;
  changes: Pick<Changes, "root" | "files" | "more">;
  readDiff(file: ChangedFile): Promise<FileDiff>;
  revision: unknown;
  onUndo?(path: string): void;
};

export function FileList({
  session,
  changes: { root, files, more: unlisted },
  readDiff,
  revision,
  onUndo,
}: Props) {
  const [filter, setFilter] = useState("");
  const matching = files.filter(({ path }) => searchable(path).includes(filter));
  const { shown, more } = useShowMore(matching, FILES_AT_A_TIME, t.changes.moreFiles);
  const total = (count: "added" | "removed") => files.reduce((sum, file) => sum + file[count], 0);
  const agentPath = (path: string) =>
    relativeTo(session.cwd, path.startsWith("/") ? path : childPath(root, path));

  return (
    <>
      <div class="changes-total">
        <p class="row-line">
          <strong>{t.changes.files(files.length + unlisted)}</strong>
          <LineCounts added={total("added")} removed={total("removed")} />
        </p>
        <p class="detail">{unlisted ? words.unlisted(files.length) : t.comments.hint}</p>
      </div>
      {(files.length > MANY_FILES || filter) && (
        <input
          type="search"
          aria-label={words.filter}
          placeholder={words.filter}
          onInput={(event) => setFilter(searchable(event.currentTarget.value.trim()))}
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
        />
      )}
      {!matching.length && <p class="muted centered">{t.changes.noMatch}</p>}
      <ul class="changed-files">
        {shown.map((file) => (
          <FileEntry
            key={file.path}
            session={session.id}
            readDiff={readDiff}
            file={file}
            agentPath={agentPath(file.path)}
            revision={revision}
            startsOpen={files.length <= FEW_FILES && file.added + file.removed > 0}
            onUndo={onUndo && (() => onUndo(file.path))}
          />
        ))}
      </ul>
      {more}
    </>
  );
}

/** Normalizes text for matching. macOS may store a Korean file name decomposed, unlike what a keyboard types. */
const searchable = (text: string) => text.normalize("NFC").toLowerCase();
