import { useState } from "preact/hooks";
import type { MovePreview, Session, Transfer, UncommittedFile } from "../../api/types";
import { api } from "../../data/client";
import { ActionButton } from "../../ui/ActionButton";
import { Callout } from "../../ui/Callout";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { ExactText } from "../../ui/text/ExactText";
import { useRequest } from "../../ui/useRequest";
import { useShowMore } from "../../ui/useShowMore";
import { confirmProject } from "../projects/confirmProject";
import { ClosesTerminal } from "../terminal/ClosesTerminal";
import { startApi } from "./api";
import { words } from "./i18n";
import "./newSession.css";
import { reword } from "./refusals";

const FILES_AT_ONCE = 50;

type Props = { session: Session; onClose(): void };

/** Moves a session out of its project's own folder, into a new worktree. */
export function WorktreeMoveSheet(props: Props) {
  const isAtWork = ["running", "waiting"].includes(props.session.status);
  return (
    <Sheet title={words.move.open} onClose={props.onClose}>
      <p class="muted">{words.move.lead}</p>
      {isAtWork ? <Callout tone="waiting" title={words.move.running} /> : <Preview {...props} />}
    </Sheet>
  );
}

function Preview(props: Props) {
  const { id } = props.session;
  const { data, error, retry } = useRequest(
    async () => (await api.folderState(id)).git && startApi().previewMove(id),
  );
  if (data === false) return <Callout tone="waiting" title={words.move.noGit} />;
  return data ? <MoveForm preview={data} {...props} /> : <LoadingOrError error={error} onRetry={retry} />;
}

function MoveForm({ preview, session, onClose }: Props & { preview: MovePreview }) {
  const [branch, setBranch] = useState("");
  const [files, setFiles] = useState(preview.files);
  const { shown, more } = useShowMore(files, FILES_AT_ONCE, words.move.showMore);
  const choose = (file: UncommittedFile, transfer: Transfer) =>
    setFiles(files.map((other) => (other === file ? { ...file, transfer } : other)));

  async function move() {
    if (!(await confirmProject(session.cwd))) return;
    // A file that is left needn't be named, and by now it may have been committed.
    const named = files.filter(
      ({ transfer }, at) => transfer !== "leave" || preview.files[at]?.transfer !== "leave",
    );
    const choices = Object.fromEntries(named.map(({ path, transfer }) => [path, transfer]));
    await startApi()
      .moveToWorktree(session.id, { branch: branch || undefined, files: choices })
      .catch(reword);
    onClose();
  }

  return (
    <>
      <TextField
        code
        label={words.branch.name}
        placeholder={preview.branch}
        onText={(text) => setBranch(text.trim())}
      />
      {files.length > 0 && (
        <section>
          <h3 class="group-title">{words.move.files}</h3>
          <div class="rows">
            {shown.map((file) => (
              <FileRow key={file.path} file={file} onChoose={(transfer) => choose(file, transfer)} />
            ))}
          </div>
          {more}
          <p class="detail group-note">
            {words.move.legend} {preview.more > 0 && words.move.more(preview.more)}
          </p>
        </section>
      )}
      <ClosesTerminal terminal={session.terminal} />
      <div class="stack sheet-foot">
        <ActionButton label={words.move.confirm} action={move} />
      </div>
    </>
  );
}

function FileRow({ file, onChoose }: { file: UncommittedFile; onChoose(transfer: Transfer): void }) {
  return (
    <div class="row static uncommitted-file">
      <span class="row-text">
        <span class="path">
          <ExactText text={file.path} />
        </span>
        <span class="detail">
          {words.move.status[file.status]} · {words.move.changedBy[file.changedBy]}
        </span>
      </span>
      <select
        aria-label={file.path}
        value={file.transfer}
        disabled={file.allowed.length < 2}
        onChange={({ currentTarget }) => onChoose(file.allowed[currentTarget.selectedIndex] ?? file.transfer)}
      >
        {file.allowed.map((transfer) => (
          <option key={transfer} value={transfer}>
            {words.move.transfer[transfer]}
          </option>
        ))}
      </select>
    </div>
  );
}
