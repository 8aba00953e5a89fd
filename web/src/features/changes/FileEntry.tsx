import { useContext, useState } from "preact/hooks";
import type { ChangedFile, FileDiff } from "../../api/types";
import { TextButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { OpenFile } from "../../ui/openFile";
import { Phrase } from "../../ui/text/Phrase";
import { useResource } from "../../ui/useResource";
import { FilePath } from "./FilePath";
import { words } from "./i18n";
import { LineCounts } from "./LineCounts";
import { PatchView } from "./PatchView";

type Props = {
  session: string;
  file: ChangedFile;
  readDiff(file: ChangedFile): Promise<FileDiff>;
  /** The file's path relative to the agent's working directory. */
  agentPath: string;
  /** The diff is fetched again whenever this changes. */
  revision: unknown;
  startsOpen: boolean;
  onUndo?(): void;
};

export function FileEntry(props: Props) {
  const { file, agentPath, startsOpen, onUndo } = props;
  const openFile = useContext(OpenFile);
  const [open, setOpen] = useState(startsOpen);
  const { path, oldPath, status, added, removed, omitted, mode, reported } = file;
  const notes = [
    mode && words.mode[mode],
    omitted && t.changes.omitted[omitted],
    !reported && t.changes.unreported,
  ];
  return (
    <li class="changed-file">
      <button type="button" class="file-head" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "down" : "forward"} />
        <span class="row-text">
          <FilePath path={path} />
          <span class="detail">
            {oldPath ? (
              <Phrase text={t.changes.renamedFrom} values={{ oldPath }} />
            ) : (
              t.changes.status[status]
            )}
            {notes.map((note) => note && ` · ${note}`)}
          </span>
        </span>
        {added + removed > 0 && <LineCounts added={added} removed={removed} />}
      </button>
      {open && (omitted ? <p class="file-note">{words.omittedDetail[omitted]}</p> : <Contents {...props} />)}
      {open && (
        <div class="file-actions">
          {openFile && status !== "deleted" && (
            <TextButton icon="read" label={words.openFile} onClick={() => openFile(agentPath)} />
          )}
          {onUndo && <TextButton icon="undo" label={t.undo.file} onClick={onUndo} />}
        </div>
      )}
    </li>
  );
}

function Contents({ session, file, readDiff, agentPath, revision }: Props) {
  const { data, error, reload } = useResource(() => readDiff(file), [revision]);
  if (!data) return <LoadingOrError error={error} onRetry={reload} />;
  if (data.omitted) return <p class="file-note">{words.omittedDetail[data.omitted]}</p>;
  if (!data.patch) return <p class="file-note">{words.sameLines}</p>;
  return <PatchView session={session} path={agentPath} patch={data.patch} />;
}
