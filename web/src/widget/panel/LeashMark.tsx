import type { Session } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";
import { words } from "./i18n";

/** Says that the agent works without asking. The panel's token can't read or change the fence, so nothing opens. */
export function LeashMark({ session: { leash, worktree } }: { session: Session }) {
  if (leash !== "long") return null;
  const state = worktree ? t.session.fenced : t.session.needsWorktree;
  return (
    <Callout tone="quiet" title={`${t.session.longLeash} · ${state}`}>
      {worktree && words.onLongLeash}
    </Callout>
  );
}
