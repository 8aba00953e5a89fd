import { useState } from "preact/hooks";
import type { AddedAgent, NewAgent } from "../../api/types";
import { api } from "../../data/client";
import { refreshOverview } from "../../data/computer/current";
import { Button } from "../../ui/Button";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { Form } from "../../ui/Form";
import { t } from "../../ui/i18n";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { useFormAction } from "../../ui/useAction";
import { AgentPreview } from "./AgentPreview";
import { DoctorSheet } from "./DoctorSheet";

/** Asks for an agent's command, previews what would run, saves it once confirmed, and then runs the doctor. */
export function AddAgentSheet({ onClose }: { onClose(): void }) {
  const [id, setId] = useState("");
  const [line, setLine] = useState("");
  const [reviewed, setReviewed] = useState<{ request: NewAgent; preview: AddedAgent }>();
  const [added, setAdded] = useState<AddedAgent>();
  const { busy, run, failure, clearFailure } = useFormAction();

  async function review() {
    clearFailure();
    const request = { id: id.trim(), line };
    setReviewed({ request, preview: await api.addAgent({ ...request, dryRun: true }) });
  }

  async function add(request: NewAgent) {
    setAdded(await api.addAgent(request));
    refreshOverview();
  }

  if (added) return <DoctorSheet agent={added.id} onClose={onClose} />;
  return (
    <Sheet title={t.addAgent.title} unsaved={Boolean(id || line)} onClose={onClose}>
      {reviewed ? (
        <>
          <AgentPreview agent={reviewed.preview} />
          {failure}
          <ConfirmButtons
            label={t.addAgent.confirm}
            disabled={busy}
            onBack={() => setReviewed(undefined)}
            onConfirm={() => run(() => add(reviewed.request))}
          />
        </>
      ) : (
        <Form onSubmit={() => run(review)}>
          <p class="muted">{t.addAgent.lead}</p>
          <TextField label={t.addAgent.id} initial={id} placeholder="mine" code onText={setId} />
          <TextField
            label={t.addAgent.line}
            initial={line}
            placeholder="my-agent --acp"
            rows={3}
            code
            onText={setLine}
          />
          {failure}
          <Button
            type="submit"
            look="primary large"
            label={t.addAgent.review}
            disabled={busy || !id.trim() || !line.trim()}
          />
        </Form>
      )}
    </Sheet>
  );
}
