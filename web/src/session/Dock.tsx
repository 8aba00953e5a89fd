import { useMemo, useRef, useState } from "preact/hooks";
import type { Session } from "../api/types";
import { ApprovalPanel } from "../approval/ApprovalPanel";
import { useWasPending } from "../approval/useWasPending";
import { t } from "../i18n";
import { approvals } from "../state/overview";
import { Callout } from "../ui/Callout";
import { Icon } from "../ui/Icon";
import { Composer } from "./Composer";
import { Queue } from "./Queue";

type Props = { session: Session; mayBeWorking: boolean; firstApproval?: string };

/** What lies under the thumb: an approval while one waits, else the composer. */
export function Dock({ session, mayBeWorking, firstApproval }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const waiting = approvals.value.filter((approval) => approval.session === session.id);
  const named = waiting.find(({ id }) => id === firstApproval);
  const approval = named ?? waiting[0];

  const [choice, setChoice] = useState<{ id: string; open: boolean; after?: string }>();
  const chosen = choice?.after === firstApproval ? choice : undefined;
  const choose = (id: string, open: boolean) => setChoice({ id, open, after: firstApproval });

  // An approval that arrives in mid-sentence must not take the keyboard away.
  const cameWhileTyping = useMemo(
    () => document.activeElement === field.current && Boolean(field.current?.value),
    [approval?.id],
  );
  // Nor may another pass for the one that a notification named.
  const wasPending = useWasPending(firstApproval);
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
          others={waiting.length - 1}
          onPutAside={() => choose(approval.id, false)}
        />
      )}
      <div class="dock-controls" hidden={open} onInput={() => settled && choose(approval?.id ?? "", false)}>
        {settled && <Callout tone="quiet" title={t.answering.settled} alert />}
        {approval && (
          <button type="button" class="waiting-bar" onClick={() => choose(approval.id, true)}>
            <Icon name={approval.question ? "question" : "shield"} />
            <span>{t.home.waiting(waiting.length)}</span>
            <strong>{t.approval.review}</strong>
          </button>
        )}
        <Queue session={session} />
        <Composer session={session} mayBeWorking={mayBeWorking} field={field} />
      </div>
    </footer>
  );
}
