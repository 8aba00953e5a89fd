import type { Resolution } from "../../api/types";
import type { outcome } from "../i18n/en/outcome";

const NOT_PEOPLE = ["agent", "daemon", "policy"];

/** Says what ended an approval. It is given its words, because the service worker has no dictionary. */
export function describeResolution(
  words: typeof outcome,
  { decision, by, cause }: Resolution,
  isQuestion = false,
) {
  const name = by === "terminal" ? words.terminal : by;
  if (decision !== "cancelled") {
    return by === "policy" ? words.policy[decision] : (isQuestion ? words.question : words)[decision](name);
  }
  // An earlier release gives no cause, and a later one may give a cause that this one doesn't know.
  if (NOT_PEOPLE.includes(by)) return (cause && words.causes[cause]) ?? words.cancelled;
  return isQuestion && !cause ? words.question.cancelled(name) : words.cancelledBy(name);
}
