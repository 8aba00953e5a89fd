export const en = {
  open: "Continue existing",
  title: (agent: string) => `Sessions of ${agent}`,
  lead: "Bring work that you began in the agent's own terminal here, with its history.",
  loading: "Asking the agent for its sessions",
  failed: "Its sessions couldn't be listed",
  none: "This agent has no sessions of its own.",
  here: "Already here",
  marks: { open: "Open on the computer", may_be_open: "May be open" },
  warnings: {
    open: "This conversation is open on your computer",
    may_be_open: "This conversation may be open on your computer",
    unknown: "Close it in the agent's terminal first",
  },
  reasons: {
    open: "Two programs on one conversation would lose each other's messages.",
    may_be_open: "The agent is running in this folder, and doesn't say which conversation it shows.",
    unknown: "While it is open in both places, each can overwrite the other's history and edits.",
  },
  confirm: {
    open: "I closed it. Try again",
    may_be_open: "It's closed. Continue here",
    unknown: "It's closed. Continue here",
    closed: "Continue here",
  },
  stillOpen: "It is still open. Some agents keep a conversation for a while after you quit.",
  bringsIn: "The turns made since it was last here are brought in.",
  fork: "Fork it",
  forkDetail:
    "A new session goes on from a copy of the conversation, in the same folder. The original stays as it is.",
  held: "The agent was not started, so that two programs don't write one conversation. Your message is kept in the queue.",
  choose: "Continue or fork",
};
