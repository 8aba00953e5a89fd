import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { Icon } from "../../ui/Icon";
import { t } from "../../ui/i18n";
import { LeashSheet } from "../leash/lazy";

/** Marks a session that is on a long leash, and leads to its fence. */
export function LeashLine({ session: { id, leash } }: { session: Session }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="warnings">
      {leash === "long" && (
        <button type="button" class="column warning" onClick={() => setOpen(true)}>
          <Icon name="shield" />
          <span>
            {t.session.longLeash} · {t.session.fenced}
          </span>
          <Icon name="forward" />
        </button>
      )}
      {isOpen && <LeashSheet session={id} onClose={() => setOpen(false)} />}
    </div>
  );
}
