import type { WorktreeState } from "../../api/types";
import { Callout } from "../../ui/Callout";
import { words } from "./i18n";

/** Says what removing a worktree would lose. */
export function LostWork({ state }: { state: WorktreeState | "unknown" }) {
  if (state === "unknown") {
    return (
      <Callout tone="danger" title={words.unknown} alert>
        {words.unknownDetail}
      </Callout>
    );
  }
  const { uncommitted, unmerged, repositories } = state;
  const lost = [
    uncommitted > 0 && words.uncommitted(uncommitted),
    unmerged > 0 && words.unmerged(unmerged),
    ...repositories.map(words.repository),
  ];
  return (
    <Callout tone="danger" title={words.lost} alert>
      {lost.filter(Boolean).join("\n")}
    </Callout>
  );
}
