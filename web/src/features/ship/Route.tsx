import type { Session, ShipPlan } from "../../api/types";
import { Phrase } from "../../ui/text/Phrase";
import { words } from "./i18n";

/** Says which branch is shipped, where to, and how many commits it has. */
export function Route({ session, plan: { branch, base, commits } }: { session: Session; plan: ShipPlan }) {
  return (
    <>
      <Phrase
        text={session.worktree ? words.route : words.onBranch}
        values={{ branch: branch ?? "HEAD", base }}
      />
      {commits > 0 && ` · ${words.commits(commits)}`}
    </>
  );
}
