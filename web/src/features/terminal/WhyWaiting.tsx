import { useRef, useState } from "preact/hooks";
import type { Obstacle, Session } from "../../api/types";
import { api } from "../../data/client";
import { host } from "../../data/host";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { Sheet } from "../../ui/Sheet";
import { useAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { words } from "./i18n";
import "./terminal.css";

type Props = { session: Session; obstacle: Obstacle };

/** Says why the terminal hasn't taken the next prompt, and offers a way out to someone who has left the desk. */
export function WhyWaiting({ session, obstacle }: Props) {
  const [isConfirming, setConfirming] = useState(false);
  const { title, detail } = words.obstacles[obstacle];
  return (
    <div class="why-waiting">
      <p role="status">
        <strong>{title}</strong>
        <span class="detail">{detail}</span>
      </p>
      {/* A widget's token can't stop an agent. */}
      {!host().panel && (
        <Button look="small" label={words.sendAnyway.open} onClick={() => setConfirming(true)} />
      )}
      {isConfirming && (
        <SendAnywaySheet session={session} obstacle={obstacle} onClose={() => setConfirming(false)} />
      )}
    </div>
  );
}

function SendAnywaySheet({ session, obstacle, onClose }: Props & { onClose(): void }) {
  // This sheet goes away with the terminal, before the second request, so a failure is shown as a toast.
  const { busy, run } = useAction();
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, obstacle);
  const { open, effect, losesDraft, cutsTurn, confirm, confirmOverDraft } = words.sendAnyway;

  async function closeAndSend() {
    await api.stop(session.id).finally(onClose);
    // Stopping holds the queue.
    await api.continueQueue(session.id);
  }

  return (
    <Sheet title={open} onClose={onClose}>
      <p class="muted">{effect}</p>
      {obstacle === "draft" && <Callout tone="waiting" title={losesDraft} />}
      {["running", "waiting"].includes(session.status) && <Callout tone="waiting" title={cutsTurn} />}
      <div ref={buttons} class="stack">
        <Button
          look="danger large"
          label={obstacle === "draft" ? confirmOverDraft : confirm}
          disabled={busy}
          {...guarded(() => run(closeAndSend))}
        />
      </div>
    </Sheet>
  );
}
