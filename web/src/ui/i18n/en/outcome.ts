import { byWhom, TERMINAL } from "./byWhom";

/** How an approval stands. The service worker uses these too. */
export const outcome = {
  waiting: "Waiting for approval",
  allow: (by: string) => `Allowed ${byWhom(by)}`,
  deny: (by: string) => `Denied ${byWhom(by)}`,
  policy: { allow: "Allowed by your rules", deny: "Denied by your rules" },
  question: {
    allow: (by: string) => `Answered ${byWhom(by)}`,
    deny: (by: string) => `Declined ${byWhom(by)}`,
    cancelled: (by: string) => `Dismissed ${byWhom(by)}`,
  },
  cancelled: "Request cancelled",
  cancelledBy: (by: string) => `Cancelled ${byWhom(by)}`,
  causes: {
    turn_cancelled: "Cancelled with its turn",
    turn_ended: "Cancelled when its turn ended",
    withdrawn: "Withdrawn by the agent",
    expired: "Expired: its caller stopped waiting",
    agent_exited: "Cancelled when the agent exited",
    restart: "Cancelled by a restart or shutdown",
    inbox_full: "Cancelled: too many were waiting",
  },
  terminal: TERMINAL,
};
