import { useState } from "preact/hooks";
import type { ServerCandidate } from "../../api/types";
import { api } from "../../data/client";
import { Callout } from "../../ui/Callout";
import { ConfirmButtons } from "../../ui/ConfirmButtons";
import { Sheet } from "../../ui/Sheet";
import { useFormAction } from "../../ui/useAction";
import { CandidateView } from "./CandidateView";
import { audienceFacts } from "./facts";
import { words } from "./i18n";
import { BLANK, ServerForm, toRequest } from "./ServerForm";

/** Asks for an MCP server's command or URL, previews what would run, and saves it once confirmed. */
export function AddServerSheet({ onClose }: { onClose(): void }) {
  const [draft, setDraft] = useState(BLANK);
  const [shown, setShown] = useState<{ request: ReturnType<typeof toRequest>; candidate: ServerCandidate }>();
  const { busy, run, failure, clearFailure } = useFormAction();

  async function review() {
    clearFailure();
    const request = toRequest(draft);
    setShown({ request, candidate: await api.previewServer(request) });
  }

  if (!shown) {
    return (
      <Sheet key="form" title={words.addServer.title} unsaved={draft !== BLANK} onClose={onClose}>
        <ServerForm draft={draft} busy={busy} onChange={setDraft} onSubmit={() => run(review)}>
          {failure}
        </ServerForm>
      </Sheet>
    );
  }

  const { request, candidate } = shown;
  const local = candidate.transport !== "http";
  // The different `key` mounts a new sheet, so that the review starts at the top however far the form scrolled.
  return (
    <Sheet key="review" title={words.addServer.review(candidate.name)} unsaved onClose={onClose}>
      <strong>{local ? words.addServer.runs : words.addServer.connects}</strong>
      <CandidateView candidate={candidate} more={audienceFacts(request)} />
      {!candidate.problem && (
        <Callout tone="waiting" title={local ? words.addServer.trustLocal : words.addServer.trustRemote} />
      )}
      {failure}
      <ConfirmButtons
        label={words.addServer.confirm}
        disabled={busy || Boolean(candidate.problem)}
        onBack={() => {
          clearFailure();
          setShown(undefined);
        }}
        onConfirm={() => run(() => api.addServer({ ...request, confirmed: candidate.id }).then(onClose))}
      />
    </Sheet>
  );
}
