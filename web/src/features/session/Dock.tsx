import type { ComponentChildren, RefObject } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Approval } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { ApprovalPanel } from "../approval/ApprovalPanel";

type Props = {
  waiting: Approval[];
  /** The approval that the address names, and whether it still waited when that was opened. */
  firstApproval?: string;
  wasPending?: boolean;
  /** Says who delegated the session. */
  delegated?: string;
  /** The composer, around this field. */
  children(field: RefObject<HTMLTextAreaElement | null>): ComponentChildren;
};

/** What lies under the thumb: an approval while one waits, else the composer. */
export function Dock({ waiting, firstApproval, wasPending, delegated, children }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const named = waiting.find(({ id }) => id === firstApproval);
  const approval = named ?? waiting[0];

  const [choice, setChoice] = useState<{ id: string; open: boolean; after?: string }>();
  const chosen = choice?.after === firstApproval ? choice : undefined;
  const choose = (id: string, open: boolean) => setChoice({ id, open, after: firstApproval });

  // An approval that arrives in mid-sentence must not take the keyboard away. A busy field's text is already sent.
  const cameWhileTyping = useMemo(
    () =>
      document.activeElement === field.current &&
      Boolean(field.current?.value) &&
      field.current?.ariaBusy !== "true",
    [approval?.id],
  );
  // Nor may another pass for the one that a notification named.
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
        {children(field)}
      </div>
    </footer>
  );
}
