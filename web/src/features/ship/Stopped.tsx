import type { ComponentChildren } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { NewShipment, ShipAction, ShipFailure, ShipPlan } from "../../api/types";
import { href } from "../../data/route";
import { randomId } from "../../data/session/drafts";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { t } from "../../ui/i18n";
import { navigate } from "../../ui/navigation";
import { useTapGuard } from "../../ui/useTapGuard";
import { SendButton } from "../jobs/SendButton";
import { shipApi } from "./api";
import { FailureView } from "./FailureView";
import { words } from "./i18n";

export type Waiver = Pick<NewShipment, "skipCheck" | "allowSecrets">;

/** The failures that the user may overrule, and how a request says so. */
const WAIVERS: Partial<Record<ShipFailure["code"], Waiver>> = {
  check_failed: { skipCheck: true },
  secret_files: { allowSecrets: true },
};

const FOR_THE_AGENT: ShipFailure["code"][] = ["conflict", "unfinished", "hook_refused"];

type Props = {
  session: string;
  plan: ShipPlan;
  action: ShipAction;
  failure: ShipFailure;
  onBack(): void;
  onRetry(waiver?: Waiver): void;
  onClose(): void;
  /** Says what a retry would ship. */
  children: ComponentChildren;
};

/** Shows why an action stopped, and what can be done about it. */
export function Stopped({
  session,
  plan: { base, remote },
  action,
  failure,
  onBack,
  onRetry,
  onClose,
  children,
}: Props) {
  const { code, jobId } = failure;
  const waiver = WAIVERS[code];
  const promptId = useMemo(randomId, []);
  // These buttons appear where the action's was, so a double tap must not overrule a failing check.
  const buttons = useRef<HTMLDivElement>(null);
  const guarded = useTapGuard(buttons, code);

  function watchAgent() {
    onClose();
    navigate(href.session(session));
  }

  async function askAgent() {
    await shipApi().resolve(session, { id: promptId, base: base ?? undefined });
    watchAgent();
  }

  return (
    <>
      <FailureView session={session} failure={failure} base={base} remote={remote} />
      {FOR_THE_AGENT.includes(code) && (
        <ActionButton
          look="primary"
          label={code === "conflict" ? words.resolve : words.fix}
          action={askAgent}
        />
      )}
      {jobId && <SendButton session={session} job={jobId} onSent={watchAgent} />}
      <p class="detail">{children}</p>
      <div ref={buttons} class="button-pair sheet-foot">
        <Button label={t.back} {...guarded(onBack)} />
        <Button
          look={waiver && "danger"}
          label={waiver ? words.anyway[action] : t.retry}
          {...guarded(() => onRetry(waiver))}
        />
      </div>
    </>
  );
}
