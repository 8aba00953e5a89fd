//! Git: checkpoints of a project, what changed between two of them, undoing that, and worktrees.

mod authorship;
pub mod base;
mod baseline;
mod branch;
mod branch_files;
mod changes;
mod checkout;
mod checkpoint;
mod completion;
mod copying;
pub mod fenced;
pub mod files;
pub mod fill;
mod fork;
mod git;
mod manifest;
mod merge;
pub mod merged;
pub mod pull_request;
pub mod refs;
pub mod reported;
mod restore;
pub mod ship;
pub mod suggestions;
pub mod topic;
pub mod uncommitted;
mod undo;
mod unmerged;
pub mod user_command;
mod versions;
pub mod worktree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

pub use branch::{BranchChanges, BranchPosition};
pub use branch_files::BranchFiles;
pub use changes::{ChangedFile, FileDiff, FileStatus, Omitted};
pub use checkpoint::{CheckpointRepo, LockedRepo};
pub use completion::complete;
use parking_lot::Mutex;
pub use restore::Reversal;
pub use undo::{Blocked, Caution, Gap, LaterChanges, LaterTurn, UndoContext, UndoFile, UndoPlan};
pub use unmerged::WorktreeState;

use crate::base::text::fingerprint;
use crate::config::{Home, OwnFiles};
use crate::platform;

/// The checkpoint repositories, one for each project.
pub struct CheckpointRepos {
    folder: PathBuf,
    own: OwnFiles,
    last_listed: changes::LastListed,
    in_use: Mutex<HashMap<PathBuf, Weak<CheckpointRepo>>>,
}

impl CheckpointRepos {
    pub fn new(home: &Home, own: OwnFiles) -> Self {
        Self { folder: home.checkpoints_folder(), own, last_listed: Arc::default(), in_use: Mutex::default() }
    }

    /// The checkpoint repository of the project whose top folder is `root`.
    pub fn of(&self, root: &Path) -> Arc<CheckpointRepo> {
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, repo| repo.strong_count() > 0);
        in_use.get(root).and_then(Weak::upgrade).unwrap_or_else(|| {
            let folder = self.folder.join(fingerprint(root.as_os_str().as_encoded_bytes()));
            let repo =
                Arc::new(CheckpointRepo::new(folder, root.to_owned(), self.own.current(), self.last_listed.clone()));
            in_use.insert(root.to_owned(), Arc::downgrade(&repo));
            repo
        })
    }
}

/// The top of the git repository that contains `folder`. One that contains the home folder (dotfiles) is ignored.
pub fn root_of(folder: &Path) -> Option<PathBuf> {
    // A fenced agent could choose the answer, with a link or a `.git` of its own in the place of a subfolder.
    if let Some(fenced) = fenced::FencedWorktree::around(folder) {
        return Some(fenced.top);
    }
    let folder = folder.canonicalize().ok()?;
    let is_repository = |git: PathBuf| git.is_file() || git.join("HEAD").exists();
    let root = folder.ancestors().find(|folder| is_repository(folder.join(".git")))?;
    (!platform::is_home_or_above(root)).then(|| root.to_owned())
}

/// Makes `folder` a repository of its own.
pub async fn init(folder: &Path) -> anyhow::Result<()> {
    git::Git::at(folder).args(["init", "--quiet", "--template="]).output().await.map(drop)
}

/// Deletes nothing if a subfolder can't be emptied. Runs on a blocking thread, as `node_modules` takes seconds.
async fn remove_folder(folder: PathBuf) -> anyhow::Result<()> {
    let removing = move || platform::unlock_folders(&folder).and_then(|()| std::fs::remove_dir_all(&folder));
    Ok(tokio::task::spawn_blocking(removing).await??)
}
