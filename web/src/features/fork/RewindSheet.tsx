import { useState } from "preact/hooks";
import type { Attachment, Session } from "../../api/types";
import { api } from "../../data/client";
import { load, save } from "../../data/storage";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { IconButton } from "../../ui/IconButton";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { TextField } from "../../ui/TextField";
import { useAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { FileTile } from "../attachments/FileTile";
import { useUndoChoice } from "../changes/useUndoChoice";
import { ClosesTerminal } from "../terminal/ClosesTerminal";
import { words } from "./i18n";

type Props = {
  session: Session;
  turn: string;
  sent: { text: string; attachments?: Attachment[] };
  onClose(): void;
  onResent(): void;
};

/** Edits an earlier prompt, previews what going back to it undoes, and sends it again. */
export function RewindSheet({ session, turn, sent, onClose, onResent }: Props) {
  // The edit is stored while the sheet is open, so that it is there again after a reload.
  const key = `rewind.${session.id}.${turn}`;
  const [text, setText] = useState(() => load(key, "sessionStorage") ?? sent.text);
  const [attached, setAttached] = useState(sent.attachments ?? []);
  const [error, setError] = useState("");
  const running = session.status === "running" || session.status === "waiting";
  const preview = useResource(async () => (running ? null : api.previewRewind(session.id, turn)), [running]);
  const { busy, run } = useAction((message) => {
    setError(message);
    // The daemon refuses if the files have changed since the preview, so load the preview again.
    preview.reload();
  });
  const plan = running ? null : preview.data;
  const { paths, whole, count, list } = useUndoChoice(
    plan?.files ?? [],
    words.rewind.files,
    words.rewind.noFiles,
  );

  function edit(typed: string) {
    save(key, typed, "sessionStorage");
    setText(typed);
  }

  function close() {
    save(key, null, "sessionStorage");
    onClose();
  }

  async function resend() {
    await api.rewind(session.id, { turn, text, attachments: attached.map(({ id }) => id), paths, whole });
    close();
    onResent();
  }

  return (
    <Sheet title={t.goingBack.edit} unsaved={text !== sent.text || undefined} onClose={close}>
      <TextField label={words.rewind.prompt} initial={text} rows={4} focused onText={edit} />
      {attached.length > 0 && (
        <ul class="uploads" aria-label={t.attachments.label}>
          {attached.map((file) => (
            <li key={file.id} class="file">
              <FileTile name={file.name} size={file.size} />
              <IconButton
                icon="close"
                label={t.attachments.remove(file.name)}
                onClick={() => setAttached(attached.filter((other) => other !== file))}
              />
            </li>
          ))}
        </ul>
      )}
      {running && !busy && (
        <>
          <Callout tone="waiting" title={words.rewind.running}>
            {words.rewind.runningDetail}
          </Callout>
          <ActionButton look="danger large" label={words.rewind.cancel} action={() => api.cancel(session)} />
        </>
      )}
      {!running && !plan && <LoadingOrError error={preview.error} onRetry={preview.reload} />}
      {plan && (
        <>
          <p class="detail">
            {words.rewind.abandons(plan.turns)} {words.memory[plan.memory]} {words.rewind.restarts}{" "}
            {session.queue.some(({ notBefore }) => !notBefore) && words.rewind.holdsQueue}
          </p>
          <ClosesTerminal terminal={session.terminal} />
          {plan.withoutCheckpoint > 0 && (
            <Callout tone="waiting" title={words.rewind.stay(plan.withoutCheckpoint)}>
              {words.rewind.stayDetail}
            </Callout>
          )}
          {list}
          <div class="stack sheet-foot">
            {error && <Callout tone="danger" title={error} alert />}
            <Button
              look="primary large"
              label={words.rewind.confirm(count)}
              disabled={busy || !(text.trim() || attached.length)}
              onClick={() => run(resend)}
            />
          </div>
        </>
      )}
    </Sheet>
  );
}
