//! Replacing Git LFS pointers with their files. A worktree is checked out with pointers, which needs no download.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::{Progress, explain, online_git, run};
use crate::workspace::git::{self, Git, records};

const LFS_FILES: &str = ":(attr:filter=lfs)";

pub(super) async fn is_used(top: &Path) -> Result<bool> {
    Ok(!Git::at(top).args(["ls-files", "-z", "--", LFS_FILES]).output().await?.is_empty())
}

/// A worktree shares the files that its project has downloaded. A submodule doesn't, so `storage` says where they are.
pub(super) async fn fill(top: &Path, storage: Option<&Path>, say: Progress<'_>) -> Result<()> {
    fill_as_allowed(top, storage, true, say).await
}

/// Leaves a pointer for each file that would have to be downloaded.
pub(super) async fn fill_from_storage(top: &Path, say: Progress<'_>) -> Result<()> {
    fill_as_allowed(top, None, false, say).await
}

/// The commands of the filter that checks files out, if Git LFS is set up.
pub(super) async fn filters(top: &Path) -> Result<Option<String>> {
    Git::at(top).args(["config", "--get-regexp", r"^filter\.lfs\.(smudge|process)$"]).try_line().await
}

async fn fill_as_allowed(top: &Path, storage: Option<&Path>, is_online: bool, say: Progress<'_>) -> Result<()> {
    let filling = async {
        if !is_used(top).await? {
            return Ok(());
        }
        let Some(filters) = filters(top).await? else {
            say("Git LFS is not set up here, so its files are only pointers. `git lfs install` sets it up.");
            return Ok(());
        };
        say("Checking out Git LFS files");
        // Git LFS also brings back missing files, which a fork or a move may have deleted on purpose.
        let deleted = Git::at(top).args(["ls-files", "-z", "--deleted", "--", LFS_FILES]).output().await?;
        // With `git lfs install --skip-smudge`, the user has chosen to download files only by hand.
        let outcome = check_out(top, storage, is_online && !filters.contains("--skip"), say).await;
        records(&deleted).for_each(|name| _ = std::fs::remove_file(top.join(git::path(name))));
        outcome.and(refresh_index(top).await)
    };
    filling.await.map_err(|error| explain(error, "get the Git LFS files", "git lfs fetch"))
}

async fn check_out(top: &Path, storage: Option<&Path>, may_download: bool, say: Progress<'_>) -> Result<()> {
    let storage = storage.into_iter().flat_map(|it| ["-c".into(), format!("lfs.storage={}", it.display())]);
    let storage = Vec::from_iter(storage);
    Git::at(top).args(&storage).args(["lfs", "checkout"]).output().await?;
    // Each line is an id, `*` for a file or `-` for a pointer, and a path.
    let listed = Git::at(top).args(["lfs", "ls-files"]).line().await?;
    if may_download && listed.lines().any(|line| line.split(' ').nth(1) == Some("-")) {
        say("Downloading those that the project lacks");
        run(online_git(top).args(["lfs", "pull"])).await?;
    }
    Ok(())
}

/// A fork has whole files where its index still notes the size of a pointer, so `git status` would call them changed.
pub(super) async fn refresh_index(top: &Path) -> Result<()> {
    let differing = async |by_content: bool| {
        let git = Git::at(top).args(["-c", &format!("diff.autoRefreshIndex={by_content}")]);
        git.args(["diff", "--name-only", "-z", "--", LFS_FILES]).output().await
    };
    let (suspected, changed) = (differing(false).await?, differing(true).await?);
    let changed: HashSet<_> = records(&changed).collect();
    let same = Vec::from_iter(records(&suspected).filter(|name| !changed.contains(name)).map(git::path));
    Git::at(top).args(["update-index", "-z", "--stdin"]).paths(&same).output().await.map(drop)
}
