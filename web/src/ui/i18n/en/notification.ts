/** The service worker's words. The rest of a notification comes worded by the daemon. */
export const notification = {
  allow: "Allow",
  deny: "Deny",
  unread: "Open the app to see what is new.",
  refused: [
    "Your answer wasn't used",
    "The request was already settled, or has changed. Tap to see it.",
  ] as const,
  unconfirmed: [
    "Your answer didn't get through",
    "It won't be sent again. Tap to answer in the app.",
  ] as const,
};
