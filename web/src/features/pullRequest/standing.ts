import type { IconName } from "../../ui/Icon";
import type { PullRequest } from "./api";
import { words } from "./i18n";

export type Tone = "passed" | "failed" | "pending" | "skipped";

export const ICONS: Record<Tone, IconName> = {
  passed: "done",
  failed: "failed",
  pending: "current",
  skipped: "absent",
};

/** The one thing that matters most about a pull request now. */
export function standing({ state, blocker }: PullRequest): { tone: Tone; text: string } {
  if (state !== "open") return { tone: state === "merged" ? "passed" : "skipped", text: words.state[state] };
  if (!blocker) return { tone: "passed", text: words.ready };
  const needsWork = ["conflicts", "checks_failed", "changes_requested"].includes(blocker);
  return { tone: needsWork ? "failed" : "pending", text: words.blocker[blocker] };
}
