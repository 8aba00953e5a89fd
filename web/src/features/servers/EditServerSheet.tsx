import { useState } from "preact/hooks";
import { changedFields } from "../../api/changedFields";
import type { ChangedServer, SavedServer, ServerChange } from "../../api/types";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { SentSecrets } from "../secrets/SentSecrets";
import { serversApi } from "./api";
import { CandidateView } from "./CandidateView";
import { audienceFacts } from "./facts";
import { words } from "./i18n";
import { type ServerDraft, ServerForm, toDraft, toRequest } from "./ServerForm";

/** Edits an MCP server. A change of how it is reached is previewed first, with the secrets that would go there. */
export function EditServerSheet({ name, onClose }: { name: string; onClose(): void }) {
  const { data, error, reload } = useResource(() => serversApi().form(name), []);
  const [isEdited, setEdited] = useState(false);
  return (
    <Sheet title={words.editServer.title(name)} unsaved={isEdited} onClose={onClose}>
      {data ? (
        <Editor name={name} saved={data} onEdit={() => setEdited(true)} onSaved={onClose} />
      ) : (
        <LoadingOrError error={error} onRetry={reload} />
      )}
    </Sheet>
  );
}

const REVIEWED_FIELDS = ["target", "env", "headers", "shared", "inSessionFolder"];

type EditorProps = { name: string; saved: SavedServer; onEdit(): void; onSaved(): void };

function Editor({ name, saved, onEdit, onSaved }: EditorProps) {
  const [draft, setDraft] = useState(() => toDraft(name, saved));
  const [reviewed, setReviewed] = useState<{ change: ServerChange; preview: ChangedServer }>();
  const { busy, run, failure, clearFailure } = useFormAction();
  const { name: _, ...edited } = toRequest(draft);
  const change = changedFields(saved, edited);
  const save = (change: ServerChange) => serversApi().change(name, change).then(onSaved);

  function edit(draft: ServerDraft) {
    setDraft(draft);
    onEdit();
  }

  async function submit() {
    clearFailure();
    const preview = await serversApi().change(name, { ...change, dryRun: true });
    return preview.confirmation ? setReviewed({ change, preview }) : save(change);
  }

  if (!reviewed) {
    const label = REVIEWED_FIELDS.some((field) => field in change)
      ? t.approval.review
      : words.editServer.save;
    return (
      <ServerForm draft={draft} busy={busy} submitLabel={label} onChange={edit} onSubmit={() => run(submit)}>
        {failure}
      </ServerForm>
    );
  }
  const { server, sentSecrets, confirmation } = reviewed.preview;
  return (
    <>
      {/* The form may have been scrolled, and the review must be read from its top. */}
      <strong ref={showSheetTop}>
        {server.transport === "http" ? words.addServer.connects : words.addServer.runs}
      </strong>
      <CandidateView candidate={server} more={audienceFacts(edited)} />
      <SentSecrets names={sentSecrets} />
      {failure}
      <ConfirmButtons
        label={words.editServer.confirm}
        disabled={busy}
        onBack={() => setReviewed(undefined)}
        onConfirm={() => run(() => save({ ...reviewed.change, confirmed: confirmation }))}
      />
    </>
  );
}

function showSheetTop(heading: HTMLElement | null) {
  heading?.scrollIntoView({ block: "end" });
}
