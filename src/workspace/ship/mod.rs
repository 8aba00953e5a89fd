//! Shipping a session's work with the user's own git.
//!
//! [`Work`] is a survey of the session's checkout. `obstacles` says what would stop an action, and changes nothing.
//! `commit`, `merge` and `push` then carry it out, under the repository's `lock`. A merge is computed in memory, so
//! `landing`, which moves the base to the finished commit, is the only step that touches the user's own checkout.

mod commit;
mod failure;
mod fenced;
mod files;
mod landing;
mod lock;
mod merge;
mod message;
mod obstacles;
mod push;

use std::path::Path;

use anyhow::Result;
pub use files::{ShipCaution, ShipFile};
pub use landing::settle;
pub use lock::ShipLock;
use obstacles::Draft;
pub(super) use obstacles::is_unpushed;

use super::base::Base;
use super::checkout::Checkout;
use super::merged::{self, MergeNote};
use super::worktree::repository_of;
use crate::fence::Fence;
use crate::model::event::{ShipAction, ShipFailure, Shipment, Worktree};

pub type ShipResult<T> = Result<T, Box<ShipFailure>>;

/// How many branches are offered as another base.
const LISTED_BRANCHES: usize = 100;

/// What the user asked for, apart from the files and the base.
pub struct ShipOrder {
    pub action: ShipAction,
    pub message: String,
    pub squash: bool,
    pub allow_secrets: bool,
}

/// What there is to ship in a session's checkout.
pub struct Work {
    /// A [trial](Checkout::trial) of the checkout, so that looking leaves nothing in the repository.
    trial: Checkout,
    worktree: Option<Worktree>,
    /// `None` if the branch has no commit yet.
    head: Option<String>,
    pub branch: Option<String>,
    /// With no worktree, this is the default branch, and serves only as the target of a pull request.
    pub base: Option<Base>,
    pub remote: Option<String>,
    /// The files that differ from `head`.
    pub files: Vec<ShipFile>,
    /// Arguments of `rev-list` for the commits that need no shipping: what is merged, or with no worktree, pushed.
    shipped: Vec<String>,
    /// How many commits are yet to be shipped.
    pub commits: usize,
}

impl Work {
    /// Surveys the checkout whose top folder is `top`. `base` takes the place of the worktree's own.
    pub async fn survey(top: &Path, worktree: Option<Worktree>, base: Option<Base>) -> Result<Self> {
        if let Some(worktree) = &worktree {
            super::fenced::sync(worktree).await?;
        }
        let trial = Checkout::at(top).trial().await?;
        let (head, branch) = (trial.commit("HEAD").await?, trial.branch().await?);
        let base = match (base, &worktree) {
            (Some(base), _) => Some(base),
            (None, Some(worktree)) => Base::of(worktree).await?,
            (None, None) => Base::default_of(top).await?,
        };
        let mut shipped = Vec::new();
        if let (Some(worktree), Some(base), Some(head)) = (&worktree, &base, &head) {
            for tip in base.tips(top).await? {
                shipped.extend(merged::held_by(&trial, worktree, &tip, head).await?);
            }
            let notes = MergeNote::all(worktree).await?.into_iter();
            shipped.extend(notes.filter(|note| note.local.is_none()).map(|note| note.head));
        } else {
            shipped.push("--remotes".into());
        }
        let remote = push::remote_for(&trial, branch.as_deref(), base.as_ref()).await?;
        let commits = match &head {
            Some(head) if worktree.is_some() || remote.is_some() => trial.count(head, &shipped).await?,
            _ => 0,
        };
        let files = files::uncommitted(&trial).await?;
        Ok(Self { trial, worktree, head, branch, base, remote, files, shipped, commits })
    }

    pub fn top(&self) -> &Path {
        &self.trial.top
    }

    pub fn actions(&self) -> impl Iterator<Item = ShipAction> + use<> {
        let merge = self.worktree.as_ref().map(|_| ShipAction::Merge);
        [ShipAction::Commit].into_iter().chain(merge).chain([ShipAction::Push, ShipAction::PullRequest])
    }

    /// Whether this is a worktree whose base lacks none of its commits and selected files.
    pub fn is_all_merged(&self) -> bool {
        self.worktree.is_some() && self.base.is_some() && self.commits == 0 && !self.has_selection()
    }

    /// The local branches other than the current one, latest commit first.
    pub async fn other_branches(&self) -> Result<Vec<String>> {
        let listing = ["for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", "refs/heads"];
        let listed = self.trial.git().args(listing).line().await?;
        let others = listed.lines().filter(|name| Some(*name) != self.branch.as_deref());
        Ok(others.take(LISTED_BRANCHES).map(Into::into).collect())
    }

    /// Does all of `order` that git can do, and notes each step in `shipment`. [`Self::rehearse`] must have passed.
    /// On a long leash, the hooks run in `fence`.
    pub async fn ship(
        &self,
        draft: &Draft,
        order: &ShipOrder,
        lock: &ShipLock,
        fence: Option<Fence>,
        shipment: &mut Shipment,
    ) -> ShipResult<()> {
        let project = self.worktree.as_ref().and_then(repository_of);
        let git = commit::UserGit::new(self.top(), project.as_deref(), lock, fence).await?;
        if draft.is_new {
            shipment.commit = Some(self.commit(&git, &order.message).await?);
        }
        match order.action {
            ShipAction::Commit => Ok(()),
            ShipAction::Merge => self.merge(&git, order, draft.is_new, shipment).await,
            ShipAction::Push | ShipAction::PullRequest => self.push(&git, shipment).await,
        }
    }

    fn selected(&self) -> impl Iterator<Item = &ShipFile> {
        self.files.iter().filter(|file| file.selected)
    }

    fn has_selection(&self) -> bool {
        self.selected().next().is_some()
    }
}
