import { useRef } from "preact/hooks";
import { useComputer } from "../../data/computer/computers";
import { href } from "../../data/route";
import { markDeleted } from "../../data/session/deleted";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { navigate } from "../../ui/navigation";
import { Sheet } from "../../ui/Sheet";
import { isBusy } from "../../ui/StatusLabel";
import { useFormAction } from "../../ui/useAction";
import { useTapGuard } from "../../ui/useTapGuard";
import { compareApi } from "./api";
import type { NamedAttempt } from "./attemptName";
import { words } from "./i18n";

type Props = { comparison: string; attempts: NamedAttempt[]; kept?: NamedAttempt; onClose(): void };

/** Confirms discarding every attempt but the one that is `kept`. */
export function DiscardSheet({ comparison, attempts, kept, onClose }: Props) {
  const computer = useComputer();
  const { busy, run, failure } = useFormAction();
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, "");
  const others = attempts.filter((attempt) => attempt !== kept);

  async function discard() {
    if (kept) await compareApi().keep(comparison, kept.session.id);
    else await compareApi().end(comparison, true);
    navigate(kept ? computer.href.session(kept.session.id) : href.home, { replace: true });
    for (const { session } of others) markDeleted(session.id);
  }

  return (
    <Sheet title={kept ? words.confirmKeep(kept.name) : words.confirmDiscard} onClose={onClose}>
      {others.length > 0 && (
        <>
          <Callout tone="danger" title={words.lost}>
            {words.lostDetail}
          </Callout>
          <ul class="rows">
            {others.map(({ name, session }) => (
              <li key={session.id} class="row">
                <span class="row-text">
                  <strong>{name}</strong>
                  <span class="path muted">{session.worktree?.branch}</span>
                  {isBusy(session.status) && <span class="detail caution">{words.stillWorking}</span>}
                </span>
              </li>
            ))}
          </ul>
        </>
      )}
      {failure}
      <div ref={buttons} class="stack sheet-foot">
        <Button
          look={others.length ? "danger large" : "primary large"}
          label={!kept ? words.discardAll : others.length ? words.keepAndDiscard(others.length) : words.keep}
          disabled={busy}
          {...guarded(() => run(discard))}
        />
      </div>
    </Sheet>
  );
}
