//! The worktree of a session that a fenced one delegates to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Sessions, checkpoints};
use crate::model::event::Worktree;
use crate::workspace::fenced;
use crate::workspace::worktree::NewWorktree;

/// The files with which a new worktree begins: those that another session's worktree has now.
pub struct WorktreeCopy {
    pub of: String,
    /// The folder to work in, from the top of the worktree.
    pub below: PathBuf,
}

impl Sessions {
    /// Also returns the folder to work in, which is the top if `below` is no plain folder in the copy.
    pub(super) async fn copy_worktree(&self, copy: &WorktreeCopy, new: NewWorktree<'_>) -> Result<(Worktree, PathBuf)> {
        let original = self.folders.place(&copy.of)?.worktree.context("the delegating session has no worktree")?;
        let repo = checkpoints::repo_of(&self.store, &self.folders.repos, &copy.of, false).await?;
        // If this fails, the copy still has the agent's latest commits, but as uncommitted changes.
        let _ = fenced::sync(&original).await;
        let checkpoint = repo.hold().await.take(&copy.of).await?;
        let folders = [&original.project, &original.path].map(Path::new);
        let (worktree, top) = repo.fork(&checkpoint, folders, original.base.clone(), new).await?;
        // The agent may have put a link there. Nothing runs in the copy yet, so this check can't be outrun.
        let folder: PathBuf = top.components().chain(copy.below.components()).collect();
        let is_plain = folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == folder);
        Ok((worktree, if is_plain { folder } else { top }))
    }
}
