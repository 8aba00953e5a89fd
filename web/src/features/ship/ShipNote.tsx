import type { Session } from "../../api/types";
import { words } from "./i18n";
import { Outcome } from "./Outcome";

/** The line on a session's row that says how far its work has got. */
export function ShipNote({ session: { shipping, shipped, pullRequest, comparison } }: { session: Session }) {
  const state = shipping ? (
    words.running[shipping.action]
  ) : pullRequest && shipped?.action !== "merge" ? (
    words.pullRequest[pullRequest.state](pullRequest.number)
  ) : shipped ? (
    <Outcome shipment={shipped} />
  ) : (
    comparison && words.compared
  );
  return <span class="detail one-line">{state}</span>;
}
