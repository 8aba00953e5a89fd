const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const en = {
  session: {
    action: "Delete session",
    confirm: "Delete this session?",
    detail:
      "The agent stops. Its transcript, audit, rules and checkpoints go for good, on every device. Your project's files and any forks stay as they are.",
    keep: "Delete, but keep the worktree",
  },
  worktree: {
    action: "Remove worktree",
    confirm: "Remove this worktree?",
    detail:
      "The agent stops. The transcript stays, and your next message goes on in the project's own folder.",
    keep: "Keep the worktree",
  },
  halted:
    "The agent stops. The transcript stays, but the session can go on only in a new worktree, or on a short leash.",
  goes: "The worktree's folder and its branch {branch} are removed.",
  ignored: "Files that git ignores go with it, such as:",
  loseWork: "Discard unmerged work?",
  lost: "This would be lost for good",
  uncommitted: (count: number) => `${counted(count, "file")} with uncommitted changes`,
  unmerged: (count: number) => `${counted(count, "commit")} that no other branch has`,
  repository: (path: string) => `The repository ${path}`,
  unknown: "Can't tell what this worktree holds",
  unknownDetail:
    "Its project may have moved. To keep its work, change the session's folder to the project's new place.",
  discard: "Yes, discard this work",
};
