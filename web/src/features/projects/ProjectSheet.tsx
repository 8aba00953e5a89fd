import { useState } from "preact/hooks";
import type { FolderProject } from "../../api/types";
import { ActionButton } from "../../ui/ActionButton";
import { Button, TextButton } from "../../ui/Button";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { useFormAction } from "../../ui/useAction";
import { useRequest } from "../../ui/useRequest";
import { projectsApi } from "./api";
import { changeOf, draftOf, suggestedFor } from "./draft";
import { words } from "./i18n";
import { OpeningFields } from "./OpeningFields";
import { ProjectFields } from "./ProjectFields";

/** Edits the settings that apply in `folder`, or makes them from the suggestions if there are none. */
export function ProjectSheet({ folder, onClose }: { folder: string; onClose(): void }) {
  const { data, error, retry } = useRequest(() => projectsApi().ofFolder(folder));
  const [removing, setRemoving] = useState(false);
  if (data && removing)
    return <RemoveSheet path={data.path} onBack={() => setRemoving(false)} onClose={onClose} />;
  return (
    <Sheet title={words.settings} onClose={onClose}>
      {data ? <Editor found={data} onSaved={onClose} /> : <LoadingOrError error={error} onRetry={retry} />}
      {data?.project && <TextButton look="danger" label={words.remove} onClick={() => setRemoving(true)} />}
    </Sheet>
  );
}

function Editor({ found: { path, project, suggested }, onSaved }: { found: FolderProject; onSaved(): void }) {
  const [draft, setDraft] = useState(draftOf(project ?? suggested));
  const [fillings, setFillings] = useState(0);
  const unused = suggestedFor(draft, suggested);

  function fillIn() {
    setDraft({ ...draft, ...unused });
    setFillings(fillings + 1);
  }

  return (
    <>
      <p class="path muted">{path}</p>
      {!project && suggestedFor(draftOf(null), suggested) && <p class="muted">{words.suggested}</p>}
      <ProjectFields key={fillings} draft={draft} onChange={setDraft} />
      {unused && <Button look="small" label={words.useSuggested} onClick={fillIn} />}
      <OpeningFields draft={draft} onChange={setDraft} />
      <ActionButton
        label={words.save}
        action={() =>
          projectsApi()
            .change(changeOf(path, project, draft))
            .then(onSaved)
        }
      />
    </>
  );
}

export function RemoveSheet({ path, onBack, onClose }: { path: string; onBack(): void; onClose(): void }) {
  const { busy, run, failure } = useFormAction();
  return (
    <Sheet title={words.confirmRemove} onClose={onClose}>
      <p class="path">{path}</p>
      <p class="muted">{words.removeDetail}</p>
      {failure}
      <ConfirmButtons
        label={words.remove}
        disabled={busy}
        onBack={onBack}
        onConfirm={() => run(() => projectsApi().remove(path).then(onClose))}
      />
    </Sheet>
  );
}
