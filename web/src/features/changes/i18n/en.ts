const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const en = {
  scope: "Show the changes of",
  wholeSession: "Whole session",
  agentTurn: "Work that the agent began",
  redoOf: (title: string) => `Redo: ${title}`,
  undoOf: (title: string) => `Undo: ${title}`,
  unlisted: (listed: number) => `Only the first ${counted(listed, "file")} are listed and counted.`,
  filter: "Filter by path",
  noneReported: "No edits were reported",
  noneInTurn: "No file's content changed in this turn. Folders that git ignores are not searched.",
  noneInSession: "Files that this session changes will be listed here.",
  running: "This turn is still running, so there may be more to come.",
  noGit: "Undo needs git",
  noGitDetail:
    "There are no checkpoints, so only the edits that the agent reported are known. Its commands may have changed other files.",
  lost: "The checkpoints are no longer here",
  lostTurns: (count: number) =>
    `Left out, because the checkpoints are no longer here: ${counted(count, "turn")}`,
  mode: { executable: "Now executable", not_executable: "No longer executable", symlink: "Symbolic link" },
  omittedDetail: {
    binary: "A binary file has no lines to show.",
    too_large: "This diff is too large to show here. Open it on the computer.",
    ignored: "Git ignores this file, so no checkpoint holds it.",
    repository: "This is a submodule or a repository of its own, so its files are not compared.",
  },
  sameLines: "No lines changed.",
  noNewline: "No newline at the end of the file",
  openFile: "Open the file",
  view: { label: "What to compare", session: "Session", branch: "Branch" },
  branch: {
    against: "{branch} against {base}",
    uncommitted: "Uncommitted changes on {branch}",
    ahead: (count: number) =>
      count
        ? `${counted(count, "commit")}, and any uncommitted work.`
        : "No commits of its own yet. Uncommitted work is included.",
    behind: (count: number) =>
      count ? `The base has moved on by ${counted(count, "commit")}.` : "It is up to date with the base.",
    none: "The branch has no changes of its own.",
    noBase: {
      title: "There is no base to compare with",
      detail: "This needs a git repository with a commit that the branch and its base share.",
    },
  },
};
