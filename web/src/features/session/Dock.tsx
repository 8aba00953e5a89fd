import type { ComponentChildren, RefObject } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Approval, Session } from "../../api/types";
import { api } from "../../data/client";
import { isNearlyUsed } from "../../data/session/quota";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { lazyPart } from "../../ui/lazy";
import { ApprovalPanel } from "../approval/ApprovalPanel";
import { NoLongerWaiting } from "../approval/NoLongerWaiting";
import { SetupCard } from "../jobs/lazy";

const QuotaLine = lazyPart(async () => (await import("./Quota")).QuotaLine);
const ResumeOffer = lazyPart(async () => (await import("../resume/ResumeOffer")).ResumeOffer);
const Tasks = lazyPart(async () => (await import("./Tasks")).Tasks);

type Props = {
  session: Session | null;
  waiting: Approval[];
  /** The approval that the URL names. `wasPending` says whether it was still pending when the URL was opened. */
  firstApproval?: string;
  wasPending?: boolean;
  /** A note that names the MCP client which started the session, if one did. */
  delegated?: string;
  /** Renders the composer, which must attach `field` to its text area. */
  children(field: RefObject<HTMLTextAreaElement | null>): ComponentChildren;
};

/** The bottom of a session's screen. It shows a pending approval if there is one, and otherwise the composer. */
export function Dock({ session, waiting, firstApproval, wasPending, delegated, children }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const named = waiting.find(({ id }) => id === firstApproval);
  const approval = named ?? waiting[0];

  const [choice, setChoice] = useState<{ id: string; open: boolean; after?: string }>();
  const chosen = choice?.after === firstApproval ? choice : undefined;
  const choose = (id: string, open: boolean) => setChoice({ id, open, after: firstApproval });

  // An approval stays collapsed if it arrives while the user is typing. A busy field's text is already sent.
  const cameWhileTyping = useMemo(
    () =>
      document.activeElement === field.current &&
      Boolean(field.current?.value) &&
      field.current?.ariaBusy !== "true",
    [approval?.id],
  );
  // If a notification's approval is gone, don't open another instead: the user could mistake it for that one.
  const inPlaceOfNamed = firstApproval !== undefined && !wasPending && !chosen;
  const settled = wasPending === false && !chosen;
  const opensItself = named !== undefined || !(cameWhileTyping || inPlaceOfNamed);
  const open = approval !== undefined && (chosen?.id === approval.id ? chosen.open : opensItself);

  return (
    <footer class="column dock">
      {open && (
        <ApprovalPanel
          key={approval.id}
          approval={approval}
          delegated={delegated}
          steerable={session?.steerable}
          others={waiting.length - 1}
          onPutAside={() => choose(approval.id, false)}
        />
      )}
      <div class="dock-controls" hidden={open} onInput={() => settled && choose(approval?.id ?? "", false)}>
        {settled && firstApproval && <NoLongerWaiting id={firstApproval} />}
        {approval && (
          <button type="button" class="waiting-bar" onClick={() => choose(approval.id, true)}>
            <Icon name={approval.question ? "question" : "shield"} />
            <span>{t.home.waiting(waiting.length)}</span>
            <strong>{t.approval.review}</strong>
          </button>
        )}
        {session?.setup && <SetupCard session={session.id} job={session.setup} />}
        {session?.attention ? (
          <ResumeOffer api={api} session={session.id} attention={session.attention} />
        ) : (
          session?.quota.some(isNearlyUsed) && <QuotaLine windows={session.quota} />
        )}
        {session?.tasks[0] && <Tasks session={session} />}
        {children(field)}
      </div>
    </footer>
  );
}
