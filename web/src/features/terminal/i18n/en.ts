export const en = {
  obstacles: {
    draft: {
      title: "Something is half typed in the terminal",
      detail: "Your message goes once that is sent or cleared.",
    },
    dialog: {
      title: "A dialog is open in the terminal",
      detail: "Your message goes once that is answered or closed.",
    },
    suspended: {
      title: "The agent is suspended in the terminal",
      detail: "Your message goes once fg brings it back.",
    },
    starting: {
      title: "The terminal is still starting",
      detail: "It may be asking you to sign in, or to trust the folder.",
    },
  },
  sendAnyway: {
    open: "Close the terminal and send",
    effect: "The agent's terminal on your computer closes, and the conversation goes on here.",
    losesDraft: "What is half typed there will be lost",
    cutsTurn: "The running turn will be cut short",
    confirm: "Close and send",
    confirmOverDraft: "Discard the draft and send",
  },
  closes: "This closes the agent's terminal",
  closesDetail: "Anything half typed there is lost.",
  stop: "Close the terminal",
  stopDetail:
    "Ends the agent and all that it started, and loses anything half typed there. Your next message goes on with no terminal.",
  options:
    "While it is open, the model and the mode are changed in the terminal. That mode decides what the agent does without asking.",
  wayBack:
    "Run this on your computer. It opens the agent's own terminal with all that was said, and you can still follow here.",
};
