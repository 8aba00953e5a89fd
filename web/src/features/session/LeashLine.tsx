import { useState } from "preact/hooks";
import type { Session } from "../../api/types";
import { t } from "../../ui/i18n";
import { lazySheet } from "../../ui/lazy";
import { Warning } from "./Warnings";

const SessionLeashSheet = lazySheet(async () => (await import("./SessionLeashSheet")).SessionLeashSheet);

/** Marks a session that is on a long leash, and leads to its fence. With its worktree removed, it can't go on. */
export function LeashLine({ session }: { session: Session }) {
  const [isOpen, setOpen] = useState(false);
  const { leash, worktree } = session;
  return (
    <div class="warnings">
      {leash === "long" && (
        <Warning
          icon="shield"
          text={`${t.session.longLeash} · ${worktree ? t.session.fenced : t.session.needsWorktree}`}
          urgent={!worktree}
          onOpen={() => setOpen(true)}
        />
      )}
      {isOpen && <SessionLeashSheet session={session} onClose={() => setOpen(false)} />}
    </div>
  );
}
