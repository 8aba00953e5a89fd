export const en = {
  nothingUnsent: "It takes a new code to pair again.",
  unsent:
    "What you had not sent is kept. If you pair again, it is back in its sessions, and nothing is sent until you tap it.",
  pairAgain: "Pair again",
  dismiss: "Dismiss",
};
