import { useRef, useState } from "preact/hooks";
import { isApiError } from "../../api/http";
import type { Session, WorktreeState } from "../../api/types";
import { api } from "../../data/client";
import { href } from "../../data/route";
import { markDeleted } from "../../data/session/deleted";
import { Button } from "../../ui/Button";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { navigate } from "../../ui/navigation";
import { Sheet } from "../../ui/Sheet";
import { Phrase } from "../../ui/text/Phrase";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { useTapGuard } from "../../ui/useTapGuard";
import { ClosesTerminal } from "../terminal/ClosesTerminal";
import { words as removal } from "./i18n";
import { LostWork } from "./LostWork";

type Props = { session: Session; target: "session" | "worktree"; onClose(): void };

/** Confirms deleting a session or removing its worktree, and asks again if the daemon says that work would be lost. */
export function RemovalSheet({ session, target, onClose }: Props) {
  const { id, worktree } = session;
  const words = removal[target];
  const state = useResource(async () => (worktree ? api.worktree(id) : null), []);
  const [loss, setLoss] = useState<WorktreeState | "unknown">();
  const { busy, run, failure, clearFailure } = useFormAction();
  const reading = Boolean(worktree) && !state.data && !state.error;
  // The second confirmation appears where the first one was, so a double tap must not count as both.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, JSON.stringify([reading, loss]));

  async function remove(fate?: "keep" | "discard") {
    clearFailure();
    try {
      if (target === "worktree") await api.removeWorktree(id, fate === "discard");
      else await api.deleteSession(id, fate);
    } catch (refusal) {
      if (!isApiError(refusal, "unmerged")) throw refusal;
      return setLoss(await api.worktree(id).catch(() => "unknown" as const));
    }
    if (target === "worktree") return onClose();
    navigate(href.home, { replace: true });
    markDeleted(id);
  }

  const ignored = (typeof loss === "object" ? loss : state.data)?.ignored ?? [];
  const isHalted = target === "worktree" && session.leash === "long";
  const keep = target === "session" ? () => run(() => remove("keep")) : onClose;
  return (
    <Sheet title={loss ? removal.loseWork : words.confirm} onClose={onClose}>
      {!loss && <p class="muted">{isHalted ? removal.halted : words.detail}</p>}
      {worktree && (
        <p class="muted">
          <Phrase text={removal.goes} values={{ branch: worktree.branch }} />
        </p>
      )}
      {loss && <LostWork state={loss} />}
      {ignored.length > 0 && (
        <div class="field">
          {removal.ignored}
          <p class="code">{ignored.join("\n")}</p>
        </div>
      )}
      {worktree && !loss && !state.data && <LoadingOrError error={state.error} onRetry={state.reload} />}
      <ClosesTerminal terminal={session.terminal} />
      {failure}
      <div ref={buttons} class="stack">
        <Button
          look="danger large"
          label={loss ? removal.discard : words.action}
          disabled={busy || reading}
          {...guarded(() => run(() => remove(loss && "discard")))}
        />
        {worktree && (loss || target === "session") && (
          <Button look="large" label={words.keep} disabled={busy} {...guarded(keep)} />
        )}
      </div>
    </Sheet>
  );
}
