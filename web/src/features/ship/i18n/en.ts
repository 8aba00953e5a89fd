import type { ShipFailure } from "../../../api/types";

const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const failures: Record<ShipFailure["code"], { title: string; detail: string }> = {
  turn_running: {
    title: "The agent is still working",
    detail: "Wait for its turn to end, or cancel the turn. If it has just ended, review the new work first.",
  },
  nothing_to_ship: {
    title: "There is nothing to ship",
    detail: "No file is selected, and no commit is waiting.",
  },
  check_failed: {
    title: "The check didn't pass",
    detail: "Nothing was shipped.",
  },
  secret_files: {
    title: "These files look secret",
    detail: "The work's commits contain them. Once shipped, they stay in the repository's history.",
  },
  conflict: {
    title: "The work conflicts with its base",
    detail: "These files were also changed on {base}, which was left as it is.",
  },
  unfinished: {
    title: "A merge or a rebase is unfinished",
    detail: "It must be finished or aborted in the session's folder first.",
  },
  hook_refused: {
    title: "A git hook refused",
    detail: "Its output is below.",
  },
  submodule_unpushed: {
    title: "A submodule's commit isn't pushed",
    detail: "Nobody else could check out this work. Push these submodules first.",
  },
  overlap: {
    title: "Your own changes are in the way",
    detail:
      "These files have uncommitted changes where {base} is checked out. Commit, stash or move them first.",
  },
  base_busy: {
    title: "The base is in use",
    detail: "A merge, a rebase or a bisect is under way on {base}. Finish or abort it on your computer.",
  },
  base_fenced: {
    title: "The base is on a long leash",
    detail:
      "{base} is the branch of a session on a long leash. Shorten that leash, or have its agent merge this work.",
  },
  base_moving: {
    title: "The base keeps changing",
    detail: "New commits kept arriving on {base} during the merge. Try again when the work on it has paused.",
  },
  base_behind: {
    title: "The base has diverged from its remote",
    detail: "The work contains remote commits that your {base} lacks. Bring it up to date first.",
  },
  no_base: {
    title: "There is no branch to ship to",
    detail: "Choose a base that is not the work's own branch.",
  },
  detached: {
    title: "The work is on no branch",
    detail: "HEAD is detached. Put it on a branch first.",
  },
  no_identity: {
    title: "Git doesn't know who you are",
    detail: "A commit needs your name and your email address.",
  },
  signing_failed: {
    title: "The commit couldn't be signed",
    detail: "Longleash can't type a passphrase. Unlock your signing key on your computer.",
  },
  sign_in_needed: {
    title: "You need to sign in",
    detail: "Longleash can't type a password. Sign in to {remote} on your computer.",
  },
  no_remote: {
    title: "The repository has no remote",
    detail: "There is nowhere to push to.",
  },
  push_rejected: {
    title: "The push was rejected",
    detail: "{remote} didn't take the branch. Longleash never forces a push.",
  },
  no_gh: {
    title: "GitHub's gh is not installed",
    detail: "A pull request is opened with it. Install it on your computer, and sign in.",
  },
  pull_request_failed: {
    title: "The pull request wasn't opened",
    detail: "The output of gh is below.",
  },
  old_git: {
    title: "Your git is too old to merge",
    detail: "Merging needs git 2.38 or later. You can still commit and push.",
  },
  busy: {
    title: "Another session is being shipped",
    detail: "It is in the same repository. Try again when it has ended.",
  },
  timed_out: {
    title: "It took too long",
    detail: "Git, a hook or the network didn't finish in time, and was stopped.",
  },
  interrupted: {
    title: "It was interrupted",
    detail: "Longleash stopped before it had finished. Trying again won't ship anything twice.",
  },
  git_failed: {
    title: "Git failed",
    detail: "Its output is below.",
  },
};

export const en = {
  title: "Ship",
  finish: "Finish",
  compare: "Compare",
  compared: "In a comparison",
  details: "Details",
  route: "{branch} into {base}",
  onBranch: "On {branch}",
  commits: (count: number) => counted(count, "commit"),
  message: "Commit message",
  selected: (selected: number, all: number) =>
    `${selected === all ? "" : `${selected.toLocaleString("en")} of `}${counted(all, "file")} to commit`,
  manyFiles: (listed: number) => `Over ${counted(listed, "file")}, too many to choose from`,
  cautions: {
    secret: "This looks like a secret.",
    repository: "This is a repository of its own, so it can't be committed.",
    submodule: "This moves a submodule to another commit.",
  },
  checksFirst: "The project's check runs first",
  squashed: "Merges as one commit",
  unsquashed: "Merges with its own commits",
  squash: "Squash",
  squashDetail: "The base gets one commit, with this message.",
  base: "Base",
  guessedBase: "Base (a guess, so check it)",
  actions: { commit: "Commit", merge: "Merge", push: "Push", pull_request: "Open a pull request" },
  update: "Update the pull request",
  anyway: {
    commit: "Commit anyway",
    merge: "Merge anyway",
    push: "Push anyway",
    pull_request: "Open it anyway",
  },
  running: { commit: "Committing…", merge: "Merging…", push: "Pushing…", pull_request: "Pushing…" },
  checking: "Waiting for the check…",
  stopCheck: "Stop the check",
  goesOn: "This goes on if you close the app.",
  lost: "Your computer didn't answer",
  lostDetail: "It may have gone ahead. Trying again finds out, and won't ship anything twice.",
  done: {
    commit: "Committed as {commit}",
    merge: "Merged into {base}",
    push: "Pushed to {remote}",
    pull_request: "Pushed to its pull request",
  },
  failed: {
    commit: "Not committed",
    merge: "Not merged",
    push: "Not pushed",
    pull_request: "No pull request was opened or updated",
  },
  pullRequest: {
    open: (number: number) => `Pull request #${number} is open`,
    merged: (number: number) => `Pull request #${number} is merged`,
    closed: (number: number) => `Pull request #${number} is closed`,
  },
  failures,
  run: "Run this on your computer, and then try again:",
  resolve: "Have the agent resolve them",
  fix: "Have the agent fix it",
  merged: "All of this work is in {base}",
  cleanUp: "Clean up",
  cleanUpDetail: "Cleaning up removes the worktree and its branch {branch}, and archives the session.",
  cleanedUp: "The worktree is removed, and the session is archived.",
};
