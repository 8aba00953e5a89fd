import { useComputed } from "@preact/signals";
import type { Session } from "../../api/types";
import { href } from "../../data/route";
import type { Conversation } from "../../data/session/Conversation";
import { LinkButton } from "../../ui/Button";
import { isBusy } from "../../ui/StatusLabel";
import { CheckStatus } from "../jobs/CheckStatus";
import { hasFailed } from "../jobs/state";
import { words } from "./i18n";
import { ShipButton } from "./ShipButton";
import "./ship.css";

type Props = { session: Session; conversation: Conversation };

/** The bar above the composer, with the state of the project's check and the way to finish the task. */
export function ShipBar({ session, conversation }: Props) {
  const { id, worktree, check, comparison, shipping, shipped, pullRequest, status } = session;
  // Only a turn in git counts its changes. With none in the loaded transcript, Ship is still on the Changes screen.
  const hasChanges = useComputed(() =>
    conversation.items.value?.some((item) => item.kind === "end" && item.changes?.files),
  ).value;
  const isMerged = shipped?.action === "merge" || (shipped && pullRequest?.state === "merged");
  const cleansUp = worktree && isMerged;
  const isCheckRed = check && hasFailed(check) && !check.stale;
  const isNext = !isBusy(status) && (cleansUp || (hasChanges && !shipped && !isCheckRed));
  return (
    <div class="column ship-bar">
      <CheckStatus session={session} />
      {/* A phone has room for one button, and choosing among compared sessions comes before shipping one. */}
      {comparison && !shipped ? (
        <LinkButton look="small" label={words.compare} href={href.comparison(comparison)} />
      ) : (
        (worktree || hasChanges) && (
          <ShipButton
            session={id}
            look={isNext ? "small primary" : "small"}
            label={shipping ? words.running[shipping.action] : cleansUp ? words.finish : words.title}
          />
        )
      )}
    </div>
  );
}
