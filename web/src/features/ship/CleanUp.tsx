import { useRef, useState } from "preact/hooks";
import { isApiError } from "../../api/http";
import type { WorktreeState } from "../../api/types";
import { api } from "../../data/client";
import { href } from "../../data/route";
import { Button } from "../../ui/Button";
import { navigate } from "../../ui/navigation";
import { toast } from "../../ui/Toast";
import { Phrase } from "../../ui/text/Phrase";
import { useFormAction } from "../../ui/useAction";
import { useResource } from "../../ui/useResource";
import { useTapGuard } from "../../ui/useTapGuard";
import { words as removal } from "../removal/i18n";
import { LostWork } from "../removal/LostWork";
import { shipApi } from "./api";
import { words } from "./i18n";

/** Removes the worktree and archives the session. It takes a second tap only if that would lose work. */
export function CleanUp({ session, branch }: { session: string; branch: string }) {
  const state = useResource(() => api.worktree(session), []);
  const [loss, setLoss] = useState<WorktreeState | "unknown">();
  const { busy, run, failure, clearFailure } = useFormAction();
  // The button appears where Merge was, and the confirmation where the button was, so a double tap must not count.
  const buttons = useRef<HTMLDivElement>(null);
  const isReading = !state.data && !state.error;
  const guarded = useTapGuard(buttons, JSON.stringify([isReading, loss]));

  async function cleanUp() {
    clearFailure();
    try {
      await shipApi().cleanUp(session, loss !== undefined);
    } catch (refusal) {
      if (!isApiError(refusal, "unmerged")) throw refusal;
      return setLoss(await api.worktree(session).catch(() => "unknown" as const));
    }
    navigate(href.home, { replace: true });
    toast(words.cleanedUp);
  }

  return (
    <>
      <p class="muted">
        <Phrase text={words.cleanUpDetail} values={{ branch }} />
      </p>
      {state.data?.ignored[0] && (
        <div class="field">
          {removal.ignored}
          <p class="code">{state.data.ignored.join("\n")}</p>
        </div>
      )}
      {loss && <LostWork state={loss} />}
      {failure}
      <div ref={buttons} class="stack sheet-foot">
        <Button
          look={loss ? "danger large" : "primary large"}
          label={loss ? removal.discard : words.cleanUp}
          disabled={busy || isReading}
          {...guarded(() => run(cleanUp))}
        />
      </div>
    </>
  );
}
