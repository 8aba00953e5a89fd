import { useState } from "preact/hooks";
import { changedFields } from "../../api/changedFields";
import type { Agent, AgentChange, AgentForm, ChangedAgent } from "../../api/types";
import { Button } from "../../ui/Button";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { Form } from "../../ui/Form";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { words as secrets } from "../secrets/i18n";
import { hasUniqueNames, KeyValueFields, toPairs, toRecord } from "../secrets/KeyValueFields";
import { SentSecrets } from "../secrets/SentSecrets";
import { AgentPreview } from "./AgentPreview";
import { agentsApi } from "./api";
import { DoctorSheet } from "./DoctorSheet";
import { words } from "./i18n";

/** Edits an agent. A new command or new variables are previewed first, and checked once they are saved. */
export function EditAgentSheet({ agent: { id, name }, onClose }: { agent: Agent; onClose(): void }) {
  const { data, error, reload } = useResource(() => agentsApi().form(id), []);
  const [isChecking, setChecking] = useState(false);
  const [isEdited, setEdited] = useState(false);
  if (isChecking) return <DoctorSheet agent={id} onClose={onClose} />;
  return (
    <Sheet title={words.edit(name)} unsaved={isEdited} onClose={onClose}>
      {data ? (
        <Editor
          id={id}
          form={data}
          onEdit={() => setEdited(true)}
          onSaved={onClose}
          onCommandSaved={() => setChecking(true)}
        />
      ) : (
        <LoadingOrError error={error} onRetry={reload} />
      )}
    </Sheet>
  );
}

type EditorProps = { id: string; form: AgentForm; onEdit(): void; onSaved(): void; onCommandSaved(): void };

function Editor({ id, form, onEdit, onSaved, onCommandSaved }: EditorProps) {
  const saved = { ...form, name: form.name ?? "", mode: form.mode ?? "" };
  const [draft, setDraft] = useState({ ...saved, env: toPairs(form.env) });
  const [reviewed, setReviewed] = useState<{ change: AgentChange; preview: ChangedAgent }>();
  const { busy, run, failure, clearFailure } = useFormAction();
  const change = changedFields(saved, { ...draft, env: toRecord(draft.env) });
  const needsReview = "line" in change || "env" in change;

  function edit(change: Partial<typeof draft>) {
    setDraft((draft) => ({ ...draft, ...change }));
    onEdit();
  }

  async function submit() {
    clearFailure();
    const preview = await agentsApi().change(id, { ...change, dryRun: true });
    if (preview.confirmation) return setReviewed({ change, preview });
    await agentsApi().change(id, change);
    onSaved();
  }

  if (reviewed) {
    const { agent, env, newSecrets, sentSecrets, confirmation } = reviewed.preview;
    const variables = Object.entries(env).map((pair) => pair.join("="));
    const save = () => agentsApi().change(id, { ...reviewed.change, confirmed: confirmation });
    return (
      <>
        <AgentPreview
          agent={agent}
          more={[
            [secrets.fields.env.title, variables.join("\n")],
            [secrets.created, newSecrets.join("\n")],
          ]}
        />
        <SentSecrets names={sentSecrets} />
        {failure}
        <ConfirmButtons
          label={words.confirmChange}
          disabled={busy}
          onBack={() => setReviewed(undefined)}
          onConfirm={() => run(() => save().then(onCommandSaved))}
        />
      </>
    );
  }
  return (
    <Form onSubmit={() => run(submit)}>
      <TextField
        label={t.addAgent.line}
        initial={draft.line}
        rows={3}
        code
        onText={(line) => edit({ line })}
      />
      <TextField label={words.name} initial={draft.name} placeholder={id} onText={(name) => edit({ name })} />
      <TextField label={t.addAgent.mode} initial={draft.mode} code onText={(mode) => edit({ mode })} />
      <KeyValueFields kind="env" pairs={draft.env} onChange={(env) => edit({ env })} />
      <p class="detail">{words.whenInEffect}</p>
      {failure}
      <Button
        type="submit"
        look="primary large"
        label={needsReview ? t.addAgent.review : words.save}
        disabled={busy || !draft.line.trim() || !hasUniqueNames(draft.env)}
      />
    </Form>
  );
}
