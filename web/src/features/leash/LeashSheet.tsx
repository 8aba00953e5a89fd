import { useState } from "preact/hooks";
import type { Leash, Widening } from "../../api/types";
import { useRevision } from "../../data/computer/useRevision";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { Sheet } from "../../ui/Sheet";
import { useResource } from "../../ui/useResource";
import { ProjectSheet } from "../projects/ProjectSheet";
import { Allowed } from "./Allowed";
import { leashApi } from "./api";
import { BlockedList } from "./BlockedList";
import { ChangeSheet, WidenSheet } from "./confirmations";
import { words } from "./i18n";

const SETTINGS_EVENTS = ["project_changed", "policy_changed"];
const SESSION_EVENTS = ["fence_blocked", "leash_changed", "status"];

type Props = {
  session: string;
  /** Given for a session that has no worktree. It opens the sheet that moves the session into one. */
  onMove?(): void;
  onClose(): void;
};

/** A session's leash. For a long one, it shows what the fence has blocked and what it allows. */
export function LeashSheet({ session, onMove, onClose }: Props) {
  const revision = useRevision(
    (event) =>
      SETTINGS_EVENTS.includes(event.type) ||
      (event.session === session && SESSION_EVENTS.includes(event.type)),
  );
  const { data: fence, error, reload } = useResource(() => leashApi().fence(session), [revision]);
  // What is being confirmed is kept here, so that a newer report can't change it under the user's finger.
  const [step, setStep] = useState<Leash | Widening | "project">();

  function back() {
    setStep(undefined);
    reload();
  }

  if (step === "short" || step === "long")
    return <ChangeSheet session={session} leash={step} onBack={back} onClose={onClose} />;
  if (fence && step) {
    if (step === "project") return <ProjectSheet folder={fence.project} onClose={back} />;
    return <WidenSheet session={session} widening={step} project={fence.project} onBack={back} />;
  }
  return (
    <Sheet title={fence ? words.names[fence.leash] : words.title} onClose={onClose}>
      {(!fence || error) && <LoadingOrError error={error} onRetry={reload} />}
      {fence && <p class="muted">{words.lead[fence.leash]}</p>}
      {fence?.leash === "long" && !onMove && (
        <>
          {fence.awaitsRestart && <Callout tone="quiet" title={words.awaitsRestart} />}
          <BlockedList blocked={fence.blocked} onWiden={setStep} />
          <Allowed fence={fence} />
          <Button icon="sliders" label={words.allowed.change} onClick={() => setStep("project")} />
        </>
      )}
      {fence && onMove && (
        <>
          <p>{words.needsWorktree[fence.leash]}</p>
          <Button icon="fork" label={words.move} onClick={onMove} />
        </>
      )}
      {fence?.leash === "long" && (
        <Button look="danger" label={words.change.short.action} onClick={() => setStep("short")} />
      )}
      {fence?.leash === "short" && !onMove && (
        <Button label={words.change.long.action} onClick={() => setStep("long")} />
      )}
    </Sheet>
  );
}
