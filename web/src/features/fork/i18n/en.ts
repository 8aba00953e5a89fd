const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const en = {
  memory: {
    exact: "The agent goes on from its own exact copy of the conversation.",
    briefing: "The agent gets the transcript up to here, without its thoughts or its tools' output.",
    none: "The agent begins a new conversation.",
  },
  fork: {
    title: "Fork",
    lead: "A new session goes on from the end of this turn. This one stays as it is.",
    worktree: "Own worktree, with this turn's files",
    worktreeDetail: "Files that git ignores are not copied.",
    willShare: "Both sessions will work in one folder, on the files as they are now.",
    noGit: "This folder is not in git",
    confirm: "Fork session",
    done: (title: string | null) => (title ? `Forked from “${title}”` : "Forked from another session"),
    hasWorktree: "It began in its own worktree, with the files of that moment.",
    shares: "It shares its parent's folder, so the files did not go back.",
    earlier: "Earlier conversation",
    parent: "Open the parent session",
  },
  rewind: {
    prompt: "Message",
    running: "A turn is running",
    runningDetail: "Cancel it, to see what would be undone.",
    cancel: "Cancel the turn",
    abandons: (turns: number) =>
      turns === 1
        ? "This turn will be abandoned, but stays readable."
        : `The ${turns} turns from here on will be abandoned, but stay readable.`,
    restarts: "It restarts, which ends the commands that it left running.",
    holdsQueue: "Your queued messages will be held until you continue them.",
    files: "These changes will be undone. You can reverse that.",
    noFiles: "None of these changes can be undone.",
    stay: (turns: number) => `The changes of ${counted(turns, "turn")} can't be undone`,
    stayDetail: "Undo needs git, and a checkpoint from before and after the turn.",
    confirm: (files: number) => (files ? `Undo ${counted(files, "file")} and resend` : "Resend"),
    done: (by: string) => `Rewound by ${by}`,
  },
};
