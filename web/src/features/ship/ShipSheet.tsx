import { useEffect, useState } from "preact/hooks";
import type { Session, ShipAction, ShipFailure } from "../../api/types";
import { api } from "../../data/client";
import { useRevision } from "../../data/computer/useRevision";
import { useFilesRevision } from "../../data/session/useFilesRevision";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Callout } from "../../ui/Callout";
import { EmptyState } from "../../ui/EmptyState";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LoadingOrError } from "../../ui/LoadingOrError";
import { lazyPart } from "../../ui/lazy";
import { Sheet } from "../../ui/Sheet";
import { isBusy } from "../../ui/StatusLabel";
import { Phrase } from "../../ui/text/Phrase";
import { useResource } from "../../ui/useResource";
import { jobsApi } from "../jobs/api";
import { JobOutput } from "../jobs/JobOutput";
import { ClosesTerminal } from "../terminal/ClosesTerminal";
import { shipApi } from "./api";
import { BasePicker } from "./BasePicker";
import { CleanUp } from "./CleanUp";
import { words } from "./i18n";
import { Outcome } from "./Outcome";
import { Route } from "./Route";
import { knownObstacle, ShipForm } from "./ShipForm";
import { Stopped, type Waiver } from "./Stopped";
import { describeSelection, selectedPaths, useChoices } from "./useChoices";
import { useShipment } from "./useShipment";
import "./ship.css";

const PullRequestPanel = lazyPart(
  async () => (await import("../pullRequest/PullRequestPanel")).PullRequestPanel,
);

type Props = { id: string; shipment?: string; onClose(): void };

export function ShipSheet(props: Props) {
  return (
    // `useChoices` keeps what is typed here.
    <Sheet title={words.title} unsaved={false} onClose={props.onClose}>
      <Steps {...props} />
    </Sheet>
  );
}

/** Shows one step at a time: the form, the work under way, why it stopped, or the clean-up. */
function Steps({ id, shipment, onClose }: Props) {
  const { choices, choose } = useChoices(id);
  const anyChange = useRevision((event) => event.session === id);
  const planChange = useFilesRevision(id, "pull_request_changed");
  const state = useResource(() => api.session(id), [anyChange]);
  const planned = useResource(() => shipApi().plan(id, choices.base), [planChange, choices.base]);
  const [session, plan] = [state.data, planned.data];
  const { request, outcome, running, error, ship, resend, forget } = useShipment(id, shipment, session, plan);
  // An action that the plan already rules out is not tried, since that would commit and run the check for nothing.
  const [blocked, setBlocked] = useState<{ action: ShipAction; failure: ShipFailure }>();
  const succeeded = outcome && !outcome.failure ? outcome : undefined;

  useEffect(() => {
    // A commit leaves the message to the merge or the pull request that follows it.
    const isFinal = succeeded && (succeeded.action !== "commit" || !session?.worktree);
    // A file that was left out stays unticked, or the push that follows a commit would commit it after all.
    const ticks = choices.ticks?.filter(([, ticked]) => !ticked);
    if (succeeded) choose({ ticks, ...(isFinal && { message: undefined }) });
  }, [succeeded?.shipId]);

  function reload() {
    // The base that was picked may have been deleted since.
    choose({ base: undefined });
    state.reload();
    planned.reload();
  }

  if (!session || !plan) return <LoadingOrError error={state.error ?? planned.error} onRetry={reload} />;

  const start = (action: ShipAction, waiver?: Waiver) => {
    setBlocked(undefined);
    // The files and the base are named, so that only what the sheet has shown is shipped.
    ship({
      action,
      message: choices.message ?? plan.message,
      paths: plan.more ? undefined : selectedPaths(plan, choices),
      base: choices.base ?? plan.base,
      squash: choices.squash,
      ...waiver,
    });
  };

  const attempt = (action: ShipAction) => {
    const failure = knownObstacle(plan, choices, action);
    forget();
    if (failure) setBlocked({ action, failure });
    else start(action);
  };

  if (running) return <Progress session={session} action={running} />;

  if (resend) {
    return (
      <>
        <Callout tone="waiting" title={words.lost} alert>
          {words.lostDetail}
        </Callout>
        <Button look="primary large" label={t.retry} onClick={resend} />
      </>
    );
  }

  const stop = outcome?.failure ? { action: outcome.action, failure: outcome.failure } : blocked;
  if (stop) {
    const { skipCheck, allowSecrets } = request ?? {};
    return (
      <Stopped
        {...stop}
        session={id}
        plan={plan}
        onRetry={(waiver) => start(stop.action, { skipCheck, allowSecrets, ...waiver })}
        onClose={onClose}
        onBack={() => {
          forget();
          setBlocked(undefined);
          planned.reload();
        }}
      >
        {/* The attempt may have been made elsewhere, with another base or other files. */}
        <Route session={session} plan={plan} />
        {plan.files.length > 0 && ` · ${describeSelection(plan, choices)}`}
      </Stopped>
    );
  }

  const done = succeeded && (
    <p class="ship-done" role="status">
      <Icon name="done" />
      <span>
        <Outcome shipment={succeeded} />
      </span>
    </p>
  );

  // A base that was picked or guessed may be the wrong one, and is then why there seems to be nothing to ship.
  const otherBase = session.worktree && !done && (choices.base || plan.baseGuessed) && (
    <BasePicker plan={plan} onChoose={(base) => choose({ base })} />
  );

  if (session.worktree && (succeeded?.action === "merge" || plan.merged)) {
    return (
      <>
        {done ?? (
          <p class="ship-done">
            <Icon name="done" />
            <span>
              <Phrase text={words.merged} values={{ base: plan.base }} />
            </span>
          </p>
        )}
        {otherBase}
        {isBusy(session.status) ? (
          <Callout tone="waiting" title={words.failures.turn_running.title}>
            {words.failures.turn_running.detail}
          </Callout>
        ) : (
          <>
            <ClosesTerminal terminal={session.terminal} />
            <CleanUp session={id} branch={session.worktree.branch} />
          </>
        )}
      </>
    );
  }

  if (succeeded?.action === "pull_request") {
    return (
      <>
        {done}
        <PullRequestPanel session={session} />
      </>
    );
  }

  const isEmpty = !plan.files.length && plan.actions.every(({ obstacle }) => obstacle) && !plan.commits;
  return (
    <>
      {done}
      {error && <Callout tone="danger" title={error} alert />}
      {planned.error && <LoadingOrError error={planned.error} onRetry={reload} />}
      {!isEmpty && <ShipForm {...{ session, plan, choices, choose, onClose }} onShip={attempt} />}
      {isEmpty && otherBase}
      {isEmpty && !done && <EmptyState icon="changes" {...words.failures.nothing_to_ship} />}
    </>
  );
}

function Progress({ session: { id, check }, action }: { session: Session; action: ShipAction }) {
  const awaited = check?.state === "running" ? check : undefined;
  return (
    <>
      <p class="working" role="status">
        {awaited ? words.checking : words.running[action]}
      </p>
      {awaited && (
        <>
          <JobOutput session={id} job={awaited.id} />
          <ActionButton look="small" label={words.stopCheck} action={() => jobsApi().stop(id, awaited.id)} />
        </>
      )}
      <p class="detail">{words.goesOn}</p>
    </>
  );
}
