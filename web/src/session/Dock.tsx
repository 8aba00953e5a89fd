import { useMemo, useRef, useState } from "preact/hooks";
import type { Session } from "../api/types";
import { ApprovalPanel } from "../approval/ApprovalPanel";
import { t } from "../i18n";
import { approvals } from "../state/overview";
import { Icon } from "../ui/Icon";
import { Composer } from "./Composer";
import { Queue } from "./Queue";

type Props = { session: Session; mayBeWorking: boolean; firstApproval?: string };

/** What lies under the thumb: an approval while one waits, else the composer. */
export function Dock({ session, mayBeWorking, firstApproval }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const waiting = approvals.value.filter((approval) => approval.session === session.id);
  const approval = waiting.find(({ id }) => id === firstApproval) ?? waiting[0];

  // An approval that arrives in mid-sentence must not take the keyboard away.
  const cameWhileTyping = useMemo(
    () => document.activeElement === field.current && Boolean(field.current?.value),
    [approval?.id],
  );
  const [choice, setChoice] = useState<{ id: string; open: boolean }>();
  const open = approval !== undefined && (choice?.id === approval.id ? choice.open : !cameWhileTyping);

  return (
    <footer class="column dock">
      {open && (
        <ApprovalPanel
          key={approval.id}
          approval={approval}
          others={waiting.length - 1}
          onPutAside={() => setChoice({ id: approval.id, open: false })}
        />
      )}
      <div class="dock-controls" hidden={open}>
        {approval && (
          <button
            type="button"
            class="waiting-bar"
            onClick={() => setChoice({ id: approval.id, open: true })}
          >
            <Icon name="shield" />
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
