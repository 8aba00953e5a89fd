//! Filling a new worktree with what a checkout leaves out: ignored files, submodules and Git LFS files.
//!
//! This can take minutes, so it runs in a process of its own, as the first step of the worktree's setup. It can be
//! repeated, because each step leaves alone what is there already.

mod fenced;
mod ignored;
mod lfs;
mod submodules;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub(super) use fenced::inside;
pub use ignored::CopyPatterns;

use super::fenced::FencedWorktree;
use super::user_command::{UserCommand, masked};
use super::worktree::repository_of;
use crate::model::event::Worktree;

/// Takes each line that tells the user what is being done.
pub type Progress<'a> = &'a dyn Fn(&str);

/// Whether [`fill`] may have anything to do. `copy` is the project's setting.
pub async fn is_needed(worktree: &Worktree, copy: &[String]) -> bool {
    let top = Path::new(&worktree.path);
    !copy.is_empty()
        || ignored::list_file(&repository_of(worktree).unwrap_or_else(|| top.into()), top).is_some()
        || top.join(submodules::LIST).is_file()
        || lfs::is_used(top).await.unwrap_or(true)
}

/// Fills the worktree at `top` from the checkout at `project`. A step that fails doesn't keep the others from running.
pub async fn fill(project: &Path, top: &Path, copy: &CopyPatterns, say: Progress<'_>) -> Result<()> {
    let mut failures = Vec::from_iter(ignored::copy(project, top, copy, say).await.err());
    if let Some(worktree) = FencedWorktree::around(top) {
        failures.extend(fenced::fill(&worktree, say).await.err());
    } else {
        failures.extend(submodules::fill(project, top, say).await);
        failures.extend(lfs::fill(top, None, say).await.err());
    }
    let causes = Vec::from_iter(failures.iter().map(|failure| format!("{failure:#}")));
    ensure!(causes.is_empty(), "{}", causes.join("\n"));
    Ok(())
}

/// Whether Git LFS is set up, and the checkout at `top` has files for it.
pub(super) async fn has_lfs_files(top: &Path) -> Result<bool> {
    Ok(lfs::filters(top).await?.is_some() && lfs::is_used(top).await?)
}

/// A git command that may use the network, with the user's credentials and none of the repository's hooks.
fn online_git(folder: &Path) -> UserCommand {
    // The setup that this is part of has a time limit of its own.
    UserCommand::git(folder).args(["-c", "core.hooksPath=/dev/null"]).within(Duration::from_hours(24))
}

async fn run(git: UserCommand) -> Result<()> {
    let ran = git.run().await.context("git can't be run")?;
    ensure!(ran.succeeded(), "git said: {}", ran.shown);
    Ok(())
}

/// Words a failure as what failed, what to do about the usual cause, and then the cause.
fn explain(error: anyhow::Error, what: &str, command: &str) -> anyhow::Error {
    let cause = masked(&format!("{error:#}"));
    anyhow!("Can't {what}. If a server wants a sign-in, run `{command}` in the project first.\n{cause}")
}
