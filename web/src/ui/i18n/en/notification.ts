/** The service worker's strings. The daemon supplies the rest of a notification, already translated. */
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
