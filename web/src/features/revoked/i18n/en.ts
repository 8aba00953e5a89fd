export const en = {
  nothingUnsent: "It takes a new code to pair again.",
  unsent:
    "What you had not sent is kept. If you pair again, waiting messages are sent, and drafts are back in their sessions.",
  pairAgain: "Pair again",
  dismiss: "Dismiss",
};
