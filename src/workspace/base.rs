//! A worktree's base: the branch that its work is compared with and merged into.

use std::path::Path;

use anyhow::{Context, Result};

use super::checkout::Checkout;
use super::worktree::repository_of;
use crate::base::phrase::phrase;
use crate::model::event::Worktree;

#[derive(Clone)]
pub struct Base {
    /// A local branch such as `main`, or a remote-tracking one such as `origin/main`.
    pub name: String,
    /// The name without a remote's, which is what a local branch and the forge call it.
    pub branch: String,
    /// The commit that `name` is at.
    pub tip: String,
    /// Whether it stands in for a base that was never recorded, or has been deleted.
    pub is_guess: bool,
}

impl Base {
    /// The recorded base. Failing that, the project's current branch or the repository's default one is a guess.
    pub async fn of(worktree: &Worktree) -> Result<Option<Self>> {
        let root = repository_of(worktree).context(phrase!(project_moved, "its project has moved or is gone"))?;
        if let Some(name) = &worktree.base
            && let Some(base) = Self::named(&root, name).await?
        {
            return Ok(Some(base));
        }
        if let Some(current) = Checkout::at(&root).branch().await?.filter(|current| *current != worktree.branch)
            && let Some(base) = Self::named(&root, &current).await?
        {
            return Ok(Some(Self { is_guess: true, ..base }));
        }
        Self::default_of(&root).await
    }

    /// The repository's default branch: the one that its remote has as `HEAD`, or else one with a usual name.
    pub async fn default_of(root: &Path) -> Result<Option<Self>> {
        let checkout = Checkout::at(root);
        let heads = ["for-each-ref", "--format=%(symref:lstrip=2)", "refs/remotes/*/HEAD"];
        let (heads, usual) = (checkout.git().args(heads).line().await?, checkout.setting("init.defaultBranch").await?);
        let of_remote = heads.lines().min_by_key(|name| !name.starts_with("origin/"));
        let local = of_remote.and_then(|name| Some(name.split_once('/')?.1));
        for name in [local, of_remote, usual.as_deref(), Some("main"), Some("master")].into_iter().flatten() {
            if let Some(base) = Self::named(root, name).await? {
                return Ok(Some(Self { is_guess: true, ..base }));
            }
        }
        Ok(None)
    }

    /// The local branch of this name, or else the remote-tracking one.
    pub async fn named(root: &Path, name: &str) -> Result<Option<Self>> {
        let checkout = Checkout::at(root);
        let base = |branch: &str, tip| Self { name: name.into(), branch: branch.into(), tip, is_guess: false };
        if let Some(tip) = checkout.tip(&format!("refs/heads/{name}")).await? {
            return Ok(Some(base(name, tip)));
        }
        let Some(tip) = checkout.tip(&format!("refs/remotes/{name}")).await? else { return Ok(None) };
        let remotes = checkout.remotes().await?;
        let branch = remotes.iter().find_map(|remote| name.strip_prefix(remote)?.strip_prefix('/'));
        Ok(Some(base(branch.unwrap_or(name), tip)))
    }

    /// The commits that the base is at, here and on its remote. Either may have work that the other lacks.
    pub async fn tips(&self, root: &Path) -> Result<Vec<String>> {
        let (checkout, mut tips) = (Checkout::at(root), vec![self.tip.clone()]);
        let remote = checkout.setting(&format!("branch.{}.remote", self.branch)).await?;
        for place in ["heads".into(), format!("remotes/{}", remote.as_deref().unwrap_or("origin"))] {
            let tip = checkout.tip(&format!("refs/{place}/{}", self.branch)).await?;
            tips.extend(tip.filter(|tip| !tips.contains(tip)));
        }
        Ok(tips)
    }
}
