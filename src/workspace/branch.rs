//! Where a branch stands to its base. What the base has gained is never among the branch's changes, whether or not the
//! branch was rebased onto it.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ChangedFile;
use super::base::Base;
use super::checkout::Checkout;
use super::merged::held_by;
use crate::model::event::Worktree;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BranchChanges {
    /// The folder that the paths are relative to.
    pub root: String,
    #[serde(flatten)]
    pub position: BranchPosition,
    /// No file is `reported`, as a branch doesn't say who changed it.
    pub files: Vec<ChangedFile>,
    /// How many files are left out of `files`.
    pub more: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BranchPosition {
    /// The branch that is checked out, unless `HEAD` is detached.
    #[schema(required)]
    pub branch: Option<String>,
    pub base: String,
    /// The branch's last commit whose work the base has, also by a squash. The files are compared with this one.
    pub merge_base: String,
    /// The branch's commits that the base lacks.
    pub ahead: usize,
    /// How far the base has moved: its commits that the branch lacks.
    pub behind: usize,
}

impl BranchPosition {
    /// That of whatever is checked out in `root`. Returns `None` if it has no base, or shares no commit with it.
    pub async fn of(root: &Path, worktree: Option<&Worktree>) -> Result<Option<Self>> {
        let checkout = Checkout::at(root);
        let (branch, head) = tokio::try_join!(checkout.branch(), checkout.commit("HEAD"))?;
        let base = match worktree {
            Some(worktree) => Base::of(worktree).await?,
            None => Base::default_of(root).await?,
        };
        // With no other base, there is still the uncommitted work to show.
        let base = match (base, &branch) {
            (None, Some(branch)) => Base::named(root, branch).await?,
            (base, _) => base,
        };
        let Some((base, head)) = base.zip(head) else { return Ok(None) };

        // The remote's tip counts too, as an agent often rebases onto `origin/main` while `main` lags behind.
        let (mut held, merging) = (Vec::new(), checkout.commit("MERGE_HEAD").await?);
        let mut merged_in = None;
        for tip in base.tips(root).await? {
            // In the middle of merging the base, the files already hold its changes.
            if let Some(merging) = &merging
                && checkout.is_in(merging, &tip).await?
            {
                merged_in = Some(merging.clone());
            }
            match worktree {
                Some(worktree) => held.extend(held_by(&checkout, worktree, &tip, &head).await?),
                None => held.push(tip),
            }
        }
        let Some(merge_base) = merged_in.or(checkout.merge_base(&head, &held).await?) else { return Ok(None) };
        let ahead = checkout.count(&head, &held).await?;
        let behind = checkout.count(&base.tip, &[head]).await?;
        Ok(Some(Self { branch, base: base.name, merge_base, ahead, behind }))
    }
}
