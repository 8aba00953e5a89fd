import { useState } from "preact/hooks";
import type { ChangedFile } from "../../api/types";
import { api } from "../../data/client";
import { TextButton } from "../../ui/Button";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Phrase } from "../../ui/text/Phrase";
import { useResource } from "../../ui/useResource";
import { FilePath } from "./FilePath";
import { LineCounts } from "./LineCounts";
import { PatchView } from "./PatchView";

type Props = {
  session: string;
  turn?: string;
  file: ChangedFile;
  /** The file's path relative to the agent's working directory. */
  agentPath: string;
  /** The diff is fetched again whenever this changes. */
  revision: number;
  startsOpen: boolean;
  onUndo?(): void;
};

export function FileEntry(props: Props) {
  const { file, startsOpen, onUndo } = props;
  const [open, setOpen] = useState(startsOpen);
  const { path, oldPath, status, added, removed, omitted, mode, reported } = file;
  const notes = [
    mode && t.changes.mode[mode],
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
      {open &&
        (omitted ? <p class="file-note">{t.changes.omittedDetail[omitted]}</p> : <Contents {...props} />)}
      {open && onUndo && <TextButton look="file-undo" icon="undo" label={t.undo.file} onClick={onUndo} />}
    </li>
  );
}

function Contents({ session, turn, file, agentPath, revision }: Props) {
  const { data, error, reload } = useResource(() => api.diff(session, turn, file.path), [revision]);
  if (!data) return <LoadingOrError error={error} onRetry={reload} />;
  if (data.omitted) return <p class="file-note">{t.changes.omittedDetail[data.omitted]}</p>;
  if (!data.patch) return <p class="file-note">{t.changes.sameLines}</p>;
  return <PatchView session={session} path={agentPath} patch={data.patch} />;
}
