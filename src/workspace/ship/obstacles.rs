//! Finding out what would stop a shipment, before anything is changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::commit::require_identity;
use super::failure::git_line;
use super::{ShipOrder, ShipResult, Work};
use crate::model::event::{ShipAction, ShipFailureCode as Code};
use crate::platform;
use crate::policy::has_secret_name;
use crate::workspace::fenced::FencedWorktree;
use crate::workspace::fenced::helper::Request;
use crate::workspace::git::{self, Git, records};

/// What git keeps while an operation waits for someone. A merge is apart, because a commit concludes it.
const OPERATIONS: [&str; 4] = ["rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

/// The commit that a shipment would send: `HEAD`, or a stand-in for the commit of the selected files.
pub struct Draft {
    commit: Option<String>,
    pub(super) is_new: bool,
}

impl Work {
    pub async fn draft(&self) -> ShipResult<Draft> {
        let merging = self.trial.commit("MERGE_HEAD").await?;
        self.require_finished(merging.is_some()).await?;
        if self.has_selection() || merging.is_some() {
            let tree = self.selected_tree(&self.trial).await?;
            let is_new = match &self.head {
                Some(head) => merging.is_some() || tree != self.trial.tree(head).await?,
                None => true,
            };
            if is_new {
                let parents = Vec::from_iter(self.head.clone().into_iter().chain(merging));
                return Ok(Draft { commit: Some(self.trial.stand_in(&tree, &parents).await?), is_new });
            }
        }
        Ok(Draft { commit: self.head.clone(), is_new: false })
    }

    /// Fails as `order` would, as far as that can be known without running a hook or reaching a remote.
    pub async fn rehearse(&self, draft: &Draft, order: &ShipOrder) -> ShipResult<()> {
        let has_work = match order.action {
            ShipAction::Commit => draft.is_new,
            // The user's own branch may be pushed already, and still lack a pull request.
            ShipAction::Push | ShipAction::PullRequest if self.worktree.is_none() => true,
            _ => draft.is_new || self.commits > 0,
        };
        let Some(commit) = draft.commit.as_deref().filter(|_| has_work) else {
            return Err(Code::NothingToShip.because(match order.action {
                ShipAction::Commit => "There is nothing to commit: no changed file is selected.",
                _ => "There is nothing to ship: no changed file is selected, and no commit is new.",
            }));
        };
        if order.action == ShipAction::Merge {
            if self.merge_target()?.1.is_guess {
                return Err(Code::NoBase.because(
                    "The branch that this worktree started from is unknown or gone. Name the base to merge into.",
                ));
            }
            let merge = self.compute_merge(&self.trial, commit).await?;
            merge.landing.require_room(&self.trial, &merge.tree).await?;
        } else {
            self.require_branch()?;
        }
        if matches!(order.action, ShipAction::Push | ShipAction::PullRequest) {
            self.require_remote()?;
        }
        if order.action == ShipAction::PullRequest {
            self.require_forge().await?;
        }
        if draft.is_new || order.action == ShipAction::Merge {
            require_identity(self.top()).await?;
        }
        if order.action != ShipAction::Commit {
            self.require_pushed_submodules(commit).await?;
            if !order.allow_secrets {
                self.require_no_secrets(order.action == ShipAction::Merge && order.squash).await?;
            }
        }
        Ok(())
    }

    async fn require_finished(&self, is_merging: bool) -> ShipResult<()> {
        let git_dir = self.trial.git_path("HEAD").await?;
        let fenced = FencedWorktree::around(self.top());
        let inside = fenced.as_ref().and_then(FencedWorktree::unfinished);
        let conflicted = self.files.iter().filter(|file| file.is_conflicted).map(|file| &file.path);
        let conflicted = Vec::from_iter(conflicted.chain(inside.iter().flatten()));
        // A merge is committed whole, and one in the user's own checkout is theirs to conclude.
        let can_conclude = self.worktree.is_some()
            && fenced.is_none()
            && self.files.iter().all(|file| file.selected || !file.is_staged);
        let is_paused = inside.is_some() || OPERATIONS.iter().any(|name| git_dir.with_file_name(name).exists());
        if is_paused || !conflicted.is_empty() || is_merging && !can_conclude {
            let message =
                "A merge, rebase or the like is unfinished in the session's folder. Finish or abort it first.";
            return Err(Code::Unfinished.because(message).about(conflicted));
        }
        Ok(())
    }

    async fn require_forge(&self) -> ShipResult<()> {
        if self.base.as_ref().is_none_or(|base| self.branch.as_ref() == Some(&base.branch)) {
            return Err(Code::NoBase.because("A pull request needs a base other than the session's own branch."));
        }
        if platform::on_path("gh", platform::user_path().await).is_none() {
            let message = "A pull request needs GitHub's `gh`. Install it from cli.github.com, and sign in.";
            return Err(Code::NoGh.because(message).fixed_by("gh auth login"));
        }
        Ok(())
    }

    /// A submodule's repository goes with the worktree, so nobody could check out a commit that only it has.
    async fn require_pushed_submodules(&self, commit: &str) -> ShipResult<()> {
        let Some(base) = self.base.as_ref().filter(|_| self.worktree.is_some()) else { return Ok(()) };
        let Some(start) = self.trial.merge_base(commit, std::slice::from_ref(&base.tip)).await? else { return Ok(()) };
        let changes = self.trial.git().args(["diff-tree", "-r", "-z", &start, commit]).output().await?;
        let mut unpushed = Vec::new();
        for [change, path] in Vec::from_iter(records(&changes)).as_chunks().0 {
            let (change, path) = (String::from_utf8_lossy(change), git::path(path));
            if let [_, "160000", _, id, _] = Vec::from_iter(change.split(' '))[..]
                && self.top().join(&path).join(".git").exists()
            {
                let submodule = self.top().join(&path);
                let is_only_here = match FencedWorktree::around(self.top()) {
                    Some(fenced) => fenced.ask(Request::IsUnpushed { submodule, commit: id.into() }).await?.answer,
                    None => is_unpushed(&submodule, id).await?,
                };
                unpushed.extend(is_only_here.then_some(path));
            }
        }
        let Some(first) = unpushed.first() else { return Ok(()) };
        let cause = "The work needs a submodule's commits that exist only in this worktree.";
        // No command is offered, because a push from there would run the hooks and settings that the agent wrote.
        if FencedWorktree::around(self.top()).is_some() {
            let message = format!("{cause} Review the submodule and its git settings, and then push those.");
            return Err(Code::SubmoduleUnpushed.because(message).about(unpushed));
        }
        Err(Code::SubmoduleUnpushed
            .because(format!("{cause} Push those first."))
            .fixed_by(git_line(&self.top().join(first), &["push", "origin", "HEAD:refs/heads/BRANCH"]))
            .about(unpushed))
    }

    /// The user sees each uncommitted file before selecting it, but not what the agent has committed by itself.
    async fn require_no_secrets(&self, is_squashed: bool) -> ShipResult<()> {
        let secrets = self.committed_secrets(is_squashed).await?;
        if secrets.is_empty() {
            return Ok(());
        }
        Err(Code::SecretFiles.because("The branch's commits add files that may hold secrets.").about(secrets))
    }

    async fn committed_secrets(&self, is_squashed: bool) -> Result<BTreeSet<PathBuf>> {
        let Some(head) = &self.head else { return Ok(BTreeSet::new()) };
        let log = "log --format= --name-only --no-renames --no-show-signature --diff-filter=A -z --ignore-missing";
        let added = self.trial.git().args(log.split(' ')).args([head, "--not"]).args(&self.shipped).args(["--"]);
        let added = added.output().await?;
        // A file that a later commit deleted is still in the history, unless that is squashed.
        let is_sent = |path: &PathBuf| !is_squashed || self.top().join(path).symlink_metadata().is_ok();
        Ok(records(&added).map(git::path).filter(|path| has_secret_name(path) && is_sent(path)).collect())
    }
}

pub async fn is_unpushed(submodule: &Path, commit: &str) -> Result<bool> {
    let only_here = ["rev-list", "-1", "--ignore-missing", commit, "--not", "--remotes", "--"];
    Ok(!Git::at(submodule).args(only_here).line().await?.is_empty())
}
