//! Making the commit that merges a worktree into its base. No file or index is involved, so a conflict leaves nothing
//! to clean up.

use anyhow::Context;

use super::commit::{UserGit, file_with};
use super::failure::git_line;
use super::landing::Landing;
use super::{ShipOrder, ShipResult, Work};
use crate::model::event::{ShipFailureCode as Code, Shipment, Worktree};
use crate::workspace::base::Base;
use crate::workspace::checkout::{Checkout, Merged};
use crate::workspace::merged::{self, LocalMerge, MergeNote};

/// The first version with `merge-tree --write-tree`.
const NEEDED_GIT: [u32; 2] = [2, 38];
/// How often a merge starts again because the base moved while hooks ran.
const ATTEMPTS: usize = 3;

/// A merge that has no conflict.
pub struct CleanMerge {
    pub landing: Landing,
    /// The first parent. It is ahead of the base if the work started from the base's remote, and that is ahead.
    onto: String,
    pub tree: String,
}

impl Work {
    /// Computes the merge of `head` into the base as that is now.
    pub(super) async fn compute_merge(&self, checkout: &Checkout, head: &str) -> ShipResult<CleanMerge> {
        let (worktree, base) = self.merge_target()?;
        require_new_git(checkout).await?;
        let name = &base.branch;
        let Some(from) = checkout.tip(&format!("refs/heads/{name}")).await? else {
            return Err(Code::NoBase
                .because(format!("There is no local branch {name} to merge into. Make one, or open a pull request."))
                .fixed_by(git_line(self.top(), &["branch", name, &base.name])));
        };
        let landing = Landing::find(&checkout.top, name, &from).await?;
        let mut onto = from;
        // Other people's commits that the work was built on must not be squashed along with it.
        for tip in base.tips(self.top()).await? {
            match checkout.merge_base(head, &[tip]).await? {
                Some(shared) if checkout.is_in(&shared, &onto).await? => {}
                Some(shared) if checkout.is_in(&onto, &shared).await? => onto = shared,
                Some(_) => return Err(landing.is_behind()),
                None => {}
            }
        }
        // With what was squashed earlier as further parents, git merges only the work that came after it.
        let ours = match &merged::held_by(checkout, worktree, &onto, head).await?[..] {
            [only] => only.clone(),
            held => checkout.stand_in(&checkout.tree(&onto).await?, held).await?,
        };
        match checkout.merge(&ours, head).await? {
            Merged::Tree(tree) => match merged::lost_rewrites(checkout, worktree, [&onto, head], &tree).await? {
                lost if lost.is_empty() => Ok(CleanMerge { landing, onto, tree }),
                lost => Err(Code::Conflict
                    .because(format!(
                        "The branch has rewritten work that {name} already has, and a merge would miss that. Merge \
                         {name} into the branch, and make the change again in a new commit."
                    ))
                    .about(lost)),
            },
            Merged::Conflict(files) => {
                Err(Code::Conflict.because(format!("The work conflicts with {name}, which is unchanged.")).about(files))
            }
        }
    }

    /// Merges `HEAD` into the base. `is_new` says that this shipment made that commit, so its hooks have just run.
    pub(super) async fn merge(
        &self,
        git: &UserGit<'_>,
        order: &ShipOrder,
        is_new: bool,
        shipment: &mut Shipment,
    ) -> ShipResult<()> {
        let (checkout, (worktree, _)) = (&git.checkout, self.merge_target()?);
        let head = checkout.commit("HEAD").await?.context("the branch has no commit")?;
        let mut message = None;
        for _ in 0..ATTEMPTS {
            let CleanMerge { landing, onto, tree } = self.compute_merge(checkout, &head).await?;
            let adds_nothing = match order.squash {
                true => tree == checkout.tree(&onto).await?,
                false => checkout.is_in(&head, &onto).await?,
            };
            let commit = if adds_nothing {
                onto
            } else {
                let message = match &message {
                    Some(message) => message,
                    None => message.insert(self.merge_message(git, order, is_new).await?),
                };
                let parents = if order.squash { vec![&*onto] } else { vec![&*onto, &*head] };
                git.commit_tree(&tree, &parents, message.path()).await?
            };
            let (ship_id, base, from) = (shipment.ship_id.clone(), landing.branch.clone(), landing.from.clone());
            let local = Some(LocalMerge { ship_id, base, from, commit: commit.clone() });
            MergeNote { head: head.clone(), local }.save(worktree).await?;
            if landing.land(&checkout.top, &commit, git.lock).await? {
                (shipment.commit, shipment.base) = (Some(commit), Some(landing.branch));
                return Ok(());
            }
        }
        Err(Code::BaseMoving.because("The base keeps moving. Try again when the work on it has paused."))
    }

    /// Runs the hooks that git would run for this commit, and returns a file with the message as they left it.
    async fn merge_message(
        &self,
        git: &UserGit<'_>,
        order: &ShipOrder,
        is_new: bool,
    ) -> ShipResult<tempfile::NamedTempFile> {
        if order.squash && is_new {
            let showing = ["log", "-1", "--no-show-signature", "--format=format:%B", "HEAD", "--"];
            return Ok(file_with(&git.checkout.git().args(showing).output().await?)?);
        }
        let (hook, source, message) = match &self.branch {
            _ if order.squash => ("pre-commit", "message", order.message.clone()),
            Some(branch) => ("pre-merge-commit", "merge", format!("Merge branch '{branch}'\n\n{}", order.message)),
            None => ("pre-merge-commit", "merge", order.message.clone()),
        };
        let file = file_with(format!("{message}\n").as_bytes())?;
        git.run_hook(hook, None, None).await?;
        git.run_hook("prepare-commit-msg", Some(file.path()), Some(source)).await?;
        git.run_hook("commit-msg", Some(file.path()), None).await?;
        Ok(file)
    }

    pub(super) fn merge_target(&self) -> ShipResult<(&Worktree, &Base)> {
        match self.worktree.as_ref().zip(self.base.as_ref()) {
            Some((_, base)) if self.branch.as_ref() == Some(&base.branch) => Err(Code::NoBase
                .because(format!("The session works on {} itself, so a commit is all that it needs.", base.branch))),
            Some(target) => Ok(target),
            None => Err(Code::NoBase.because("No branch is known to merge into. Name one as the base.")),
        }
    }

    /// If everything was merged here earlier, the commit that did it last.
    pub async fn earlier_merge(&self) -> ShipResult<Option<String>> {
        let Some((worktree, base)) = self.merge_target().ok().filter(|_| self.is_all_merged()) else { return Ok(None) };
        let Some(tip) = self.trial.tip(&format!("refs/heads/{}", base.branch)).await? else { return Ok(None) };
        for merge in MergeNote::all(worktree).await?.into_iter().filter_map(|note| note.local) {
            if merge.is_in(&self.trial, &tip).await? {
                return Ok(Some(merge.commit));
            }
        }
        Ok(None)
    }
}

async fn require_new_git(checkout: &Checkout) -> ShipResult<()> {
    let version = checkout.git().args(["version"]).line().await?;
    let numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    if numbers.lt(NEEDED_GIT) {
        let [major, minor] = NEEDED_GIT;
        return Err(Code::OldGit.because(format!(
            "Merging needs git {major}.{minor} or later, and this is {version}. Upgrade it, or commit and merge by hand."
        )));
    }
    Ok(())
}
