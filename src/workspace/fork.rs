//! A worktree with the files of a checkpoint, on a branch from the commit that was checked out then.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::CheckpointRepo;
use super::checkout::Checkout;
use super::git::{self, Git, records};
use super::manifest::Manifest;
use super::refs::StartPoint;
use super::worktree::{self, NewWorktree};
use crate::base::phrase::phrase;
use crate::model::event::Worktree;
use crate::platform::Permissions;

impl CheckpointRepo {
    /// Creates a worktree of `project`. Also returns the folder in it that matches `cwd`, which is in this
    /// repository's own checkout. A failure leaves nothing behind.
    pub async fn fork(
        &self,
        checkpoint: &str,
        [project, cwd]: [&Path; 2],
        base: Option<String>,
        new: NewWorktree<'_>,
    ) -> Result<(Worktree, PathBuf)> {
        // The project may be a subfolder that the main checkout lacks at present.
        let nearest = project.ancestors().find(|folder| folder.is_dir());
        let root = nearest.and_then(super::root_of).context(phrase!(outside_git, "it is not in a git repository"))?;
        let manifest = self.manifest(checkpoint).await?;
        let start = match manifest.head.as_deref() {
            Some("") => None,
            Some(head) if Checkout::at(&root).commit(head).await?.is_some() => Some(head.to_owned()),
            // The checkpoint is of an earlier release, or git has since pruned its commit.
            _ => Checkout::at(if self.root.join(".git").exists() { &self.root } else { &root }).commit("HEAD").await?,
        };
        let real = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
        let below = real.strip_prefix(&self.root).unwrap_or(Path::new(""));
        let commit = match &start {
            Some(start) => start.clone(),
            None => empty_commit(&root).await?,
        };
        let (worktree, folder) = worktree::add_at(&root, StartPoint { commit, base }, project, below, new).await?;
        let top = Path::new(&worktree.path);
        let filling = async {
            if start.is_none() {
                // Deleting the branch leaves it with no commit, as `worktree add --orphan` does in newer versions of git.
                Git::at(top).args(["update-ref", "-d", &format!("refs/heads/{}", worktree.branch)]).output().await?;
            }
            self.write_files(checkpoint, &manifest, top).await?;
            anyhow::Ok(fs::create_dir_all(&folder)?)
        };
        if let Err(error) = filling.await {
            let _ = worktree::remove(&worktree).await;
            return Err(error);
        }
        Ok((worktree, folder))
    }

    /// Replaces the fresh checkout in `top`. What the checkpoint left out stays as it was committed.
    async fn write_files(&self, checkpoint: &str, manifest: &Manifest, top: &Path) -> Result<()> {
        let committed = Git::at(top).args(["ls-files", "-z"]).output().await?;
        block_in_place(|| {
            for name in records(&committed).map(git::path).filter(|name| !manifest.leaves_out(name)) {
                // A submodule is a folder, and a sparse checkout lacks some files.
                if top.join(&name).symlink_metadata().is_ok_and(|file| !file.is_dir()) {
                    fs::remove_file(top.join(&name))?;
                    folders_above(&name).find(|folder| fs::remove_dir(top.join(folder)).is_err());
                }
            }
            anyhow::Ok(())
        })?;
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let git = || self.git().with_work_tree(top).with_index(&scratch.path().join("index"));
        git().args(["read-tree", checkpoint]).output().await?;
        git().args(["checkout-index", "--all", "--force"]).output().await?;
        let written = git().args(["ls-files", "-z"]).output().await?;
        block_in_place(|| restore_permissions(top, records(&written).map(git::path), manifest))?;
        // Otherwise each `git status` that may not write the index would read every file again.
        Git::at(top).args(["update-index", "-q", "--refresh"]).try_output().await.map(drop)
    }
}

fn restore_permissions(top: &Path, files: impl Iterator<Item = PathBuf>, manifest: &Manifest) -> Result<()> {
    let paths: BTreeSet<_> =
        files.flat_map(|file| Vec::from_iter(folders_above(&file).chain([&*file]).map(Path::to_owned))).collect();
    // A folder comes after its contents, because its permissions may shut us out.
    for path in paths.iter().rev() {
        let there = top.join(path).symlink_metadata()?;
        let now = Permissions::of(&there);
        let then = manifest.permissions(path, now == now.executable(true));
        if let Some(then) = then.filter(|then| *then != now && !there.is_symlink()) {
            then.apply(&top.join(path)).with_context(|| format!("can't set the mode of {}", path.display()))?;
        }
    }
    Ok(())
}

fn folders_above(name: &Path) -> impl Iterator<Item = &Path> {
    name.ancestors().skip(1).filter(|folder| folder.parent().is_some())
}

async fn empty_commit(root: &Path) -> Result<String> {
    let tree = Git::at(root).args(["mktree"]).line().await?;
    let author = ["-c", "user.name=Longleash", "-c", "user.email=checkpoints@longleash.invalid"];
    Git::at(root).args(author).args(["commit-tree", "--no-gpg-sign", "-m", "Nothing yet", &tree]).line().await
}
