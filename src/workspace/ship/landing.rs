//! Moving the base to a finished merge commit, and with it the checkout that has the base as its branch.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::commit::{DEADLINE, pathspecs};
use super::failure::{git_failed, git_line};
use super::files::ScratchIndex;
use super::{ShipLock, ShipResult};
use crate::model::event::{ShipFailure, ShipFailureCode as Code, Shipment, Worktree};
use crate::workspace::checkout::Checkout;
use crate::workspace::fenced::FencedWorktree;
use crate::workspace::git::{self, Git, records};
use crate::workspace::merged::MergeNote;
use crate::workspace::user_command::{Ran, UserCommand};
use crate::workspace::worktree::linked_git_dir;

/// The files in a git directory that name the branch which a rebase or a bisection has left for the moment.
const PAUSED_BRANCH: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
const OPERATIONS: [&str; 4] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply"];

/// The base, as it was when a merge was computed.
pub struct Landing {
    pub branch: String,
    pub from: String,
    /// The checkout that has the base as its branch, if any has.
    checkout: Option<Checkout>,
}

impl Landing {
    /// Fails if the user is in the middle of something on `branch`. `top` is any checkout of the repository.
    pub async fn find(top: &Path, branch: &str, from: &str) -> ShipResult<Self> {
        let listed = Git::at(top).args(["worktree", "list", "--porcelain", "-z"]).output().await?;
        let (full_name, mut folder, mut checkout) = (format!("refs/heads/{branch}"), PathBuf::new(), None);
        for line in records(&listed) {
            folder = line.strip_prefix(b"worktree ").map_or(folder, git::path);
            let git_dir = || linked_git_dir(&folder).unwrap_or_else(|| folder.join(".git"));
            let is_busy = if line.strip_prefix(b"branch ") == Some(full_name.as_bytes()) && folder.is_dir() {
                if FencedWorktree::around(&folder).is_some() {
                    return Err(Code::BaseFenced.because(format!(
                        "{branch} is the branch of a session on a long leash. Shorten that leash, or have its agent merge."
                    )));
                }
                let found = checkout.insert(Checkout::at(&own_top(&folder).await?));
                // The files that a hook or a filter would run there are about to be those of a fenced agent.
                found.options.extend(FencedWorktree::around(top).iter().flat_map(FencedWorktree::git_options));
                OPERATIONS.iter().any(|name| git_dir().join(name).exists())
            } else {
                let names_it = |file| {
                    fs::read_to_string(git_dir().join(file))
                        .is_ok_and(|name| [branch, &full_name].contains(&name.trim()))
                };
                line == b"detached" && PAUSED_BRANCH.into_iter().any(names_it)
            };
            if is_busy {
                return Err(Code::BaseBusy.because(format!(
                    "A merge, rebase or the like is under way on {branch}, in {}. Finish or abort it first.",
                    folder.display()
                )));
            }
        }
        Ok(Self { branch: branch.into(), from: from.into(), checkout })
    }

    pub fn is_behind(&self) -> Box<ShipFailure> {
        let failure = Code::BaseBehind.because(format!(
            "The work is built on commits of the remote that your {} lacks. Pull them, or open a pull request.",
            self.branch
        ));
        match &self.checkout {
            Some(checkout) => failure.fixed_by(git_line(&checkout.top, &["pull", "--rebase"])),
            None => failure,
        }
    }

    /// Fails if moving to the tree `to`, which `objects` can read, would write over the user's uncommitted files.
    pub async fn require_room(&self, objects: &Checkout, to: &str) -> ShipResult<()> {
        let Some(checkout) = &self.checkout else { return Ok(()) };
        let changed = HashSet::<PathBuf>::from_iter(objects.differing(&self.from, to).await?);
        let status = "status --porcelain -z --no-renames --untracked-files=no --ignore-submodules=all";
        let status = checkout.git().args(status.split(' ')).output().await?;
        let mut in_way: Vec<_> =
            records(&status).map(|it| git::path(&it[3..])).filter(|it| changed.contains(it)).collect();
        // What is untracked or ignored is in the way if it has the place of a new file, or of a folder above one.
        let added = objects.git().args(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", &self.from, to]);
        for added in records(&added.output().await?).map(git::path) {
            let is_file = |path: &&Path| checkout.top.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
            let replaces_tracked = added.ancestors().skip(1).any(|above| changed.contains(above));
            in_way.extend(added.ancestors().find(is_file).filter(|_| !replaces_tracked).map(Path::to_owned));
        }
        in_way.sort();
        in_way.dedup();
        if in_way.is_empty() { Ok(()) } else { Err(overlap(checkout).about(in_way)) }
    }

    /// Moves the base to `commit`, which descends from `from`. Returns false if the base is no longer as it was found.
    pub async fn land(&self, top: &Path, commit: &str, lock: &ShipLock) -> ShipResult<bool> {
        let (repository, full_name) = (Checkout::at(top), format!("refs/heads/{}", self.branch));
        self.require_room(&repository, commit).await?;
        // Hooks may have run for minutes. `git merge` moves whichever branch is current, so this is checked last.
        let now = Self::find(top, &self.branch, &self.from).await?;
        if now.folder() != self.folder() || repository.tip(&full_name).await?.as_ref() != Some(&self.from) {
            return Ok(false);
        }
        let moving = match &self.checkout {
            // The options outrank the user's settings, which could stash their work or make another commit.
            Some(checkout) => UserCommand::git(&checkout.top)
                .args(&checkout.options)
                .args("merge --quiet --ff-only --no-squash --no-autostash --no-overwrite-ignore".split(' '))
                .args(["--no-verify-signatures", commit]),
            None => {
                UserCommand::git(top).args(["update-ref", "-m", "merge: Longleash", &full_name, commit, &self.from])
            }
        };
        let ran = moving.holding(&lock.0).within(DEADLINE).run().await;
        // The branch decides, because a `post-merge` hook can fail or hang after it has moved.
        match repository.tip(&full_name).await? {
            Some(tip) if repository.is_in(commit, &tip).await? => return Ok(true),
            Some(tip) if tip == self.from => {}
            _ => return Ok(false),
        }
        let is_overlap = |ran: &Ran| ["would be overwritten", "would lose"].iter().any(|it| ran.shown.contains(it));
        match (ran, &self.checkout) {
            (Ok(ran), Some(checkout)) if is_overlap(&ran) => Err(overlap(checkout).showing(ran.shown)),
            (ran, _) => {
                // Git stops where it is if a filter fails or the disk is full.
                self.take_back(commit).await?;
                Err(git_failed(ran?))
            }
        }
    }

    fn folder(&self) -> Option<&Path> {
        self.checkout.as_ref().map(|checkout| checkout.top.as_path())
    }

    /// Undoes what a move to `commit` wrote before it was cut short. The files that it changes were all clean before,
    /// so one that is now as `commit` has it, or is missing, is git's doing. Any other is left alone.
    async fn take_back(&self, commit: &str) -> Result<()> {
        let Some(checkout) = &self.checkout else { return Ok(()) };
        let changed = HashSet::<PathBuf>::from_iter(checkout.differing(&self.from, commit).await?);
        let among_changed = async |listing: Git| {
            anyhow::Ok(Vec::from_iter(
                records(&listing.output().await?).map(git::path).filter(|it| changed.contains(it)),
            ))
        };
        let staged_unlike = |tree| checkout.git().args(["diff-index", "--cached", "-z", "--name-only", tree, "--"]);
        let staged = among_changed(staged_unlike(&self.from)).await?;
        // Git writes the index all at once.
        if !staged.is_empty() && among_changed(staged_unlike(commit)).await?.is_empty() {
            let resetting = checkout.git().args(["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"]);
            resetting.input(pathspecs(&staged)).output().await?;
        }
        let is_file = |path: &&PathBuf| checkout.top.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
        let (present, trial) = (Vec::from_iter(changed.iter().filter(is_file).cloned()), checkout.trial().await?);
        let on_disk = ScratchIndex::of(&trial, Some(&self.from)).await?.tree_with(&present).await?;
        let unlike_commit = HashSet::<PathBuf>::from_iter(trial.differing(&on_disk, commit).await?);
        for written in present.iter().filter(|path| !unlike_commit.contains(*path)) {
            fs::remove_file(checkout.top.join(written))?;
            let mut above = written.ancestors().skip(1).filter(|folder| folder.parent().is_some());
            above.find(|folder| fs::remove_dir(checkout.top.join(folder)).is_err());
        }
        let missing = among_changed(checkout.git().args(["ls-files", "-z", "--deleted"])).await?;
        // With an index of its own, this works although a killed git has left its lock on the real one.
        let before = ScratchIndex::of(checkout, Some(&self.from)).await?;
        before.git().args(["checkout-index", "--quiet", "-z", "--stdin"]).paths(&missing).try_output().await.map(drop)
    }
}

/// The top of a checkout that `git worktree list` names. For a submodule, that list has its git directory instead.
async fn own_top(listed: &Path) -> Result<PathBuf> {
    Ok(git::path(Git::at(listed).args(["rev-parse", "--show-toplevel"]).output().await?.trim_ascii_end()))
}

fn overlap(checkout: &Checkout) -> Box<ShipFailure> {
    Code::Overlap.because(format!(
        "The merge would write over uncommitted files in {}. Commit them or move them away, or open a pull request.",
        checkout.top.display()
    ))
}

/// Finds out how a merge ended that the last daemon did not see to its end, and takes it back if it was half done.
/// Returns whether it was made, and then completes `shipment`.
pub async fn settle(worktree: &Worktree, shipment: &mut Shipment, _: &ShipLock) -> ShipResult<bool> {
    let mut merges = MergeNote::all(worktree).await?.into_iter().filter_map(|note| note.local);
    let Some(merge) = merges.find(|merge| merge.ship_id == shipment.ship_id) else { return Ok(false) };
    let (checkout, full_name) = (Checkout::at(Path::new(&worktree.path)), format!("refs/heads/{}", merge.base));
    let Some(tip) = checkout.tip(&full_name).await? else { return Ok(false) };
    if merge.is_in(&checkout, &tip).await? {
        (shipment.commit, shipment.base) = (Some(merge.commit), Some(merge.base));
        shipment.branch = checkout.branch().await?;
        return Ok(true);
    }
    // If the base has been there, the user has gone back since, and the files are as they want them.
    let history = checkout.git().args(["rev-list", "--walk-reflogs", "-100", &full_name, "--"]).line().await?;
    if tip == merge.from && !history.contains(&merge.commit) {
        Landing::find(&checkout.top, &merge.base, &merge.from).await?.take_back(&merge.commit).await?;
    }
    Ok(false)
}
