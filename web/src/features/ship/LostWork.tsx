import type { WorktreeState } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { t } from "../../ui/i18n";

/** Says what removing a worktree would lose. */
export function LostWork({ state }: { state: WorktreeState | "unknown" }) {
  if (state === "unknown") {
    return (
      <Callout tone="danger" title={t.removal.unknown} alert>
        {t.removal.unknownDetail}
      </Callout>
    );
  }
  const { uncommitted, unmerged, repositories } = state;
  const lost = [
    uncommitted > 0 && t.removal.uncommitted(uncommitted),
    unmerged > 0 && t.removal.unmerged(unmerged),
    ...repositories.map(t.removal.repository),
  ];
  return (
    <Callout tone="danger" title={t.removal.lost} alert>
      {lost.filter(Boolean).join("\n")}
    </Callout>
  );
}
