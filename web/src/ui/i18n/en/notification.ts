/** The service worker's strings. The daemon supplies the rest of a notification, already translated. */
export const notification = {
  allow: "Allow",
  deny: "Deny",
  resetsAt: (time: string) => `The limit resets at ${time}.`,
  wasReset: "The limit has reset, so the agent can go on.",
  resume: "Resume",
  continueAt: (time: string) => `Continue at ${time}`,
  resumePrompt: "Go on from where you stopped.",
  notResumed: ["The session wasn't set to continue", "Tap to see it in the app."] as const,
  unread: "Open the app to see what is new.",
  refused: "Your answer wasn't used",
  changed: "The request has changed. Tap to see it.",
  tapToSee: "Tap to see it in the app.",
  unconfirmed: [
    "Your answer didn't get through",
    "It won't be sent again. Tap to answer in the app.",
  ] as const,
};
