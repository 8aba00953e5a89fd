import type { Shipment } from "../../api/types";
import { Phrase } from "../../ui/text/Phrase";
import { words } from "./i18n";

const SHORT_COMMIT_CHARS = 7;

/** Says in a few words what a successful shipment did. */
export function Outcome({ shipment: { action, commit, branch, base, remote } }: { shipment: Shipment }) {
  const values = { commit: commit?.slice(0, SHORT_COMMIT_CHARS), branch, base, remote };
  return <Phrase text={words.done[action]} values={values} />;
}
