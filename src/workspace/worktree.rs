//! A session's own worktree and branch.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::git::{self, Git, records};
use crate::event::Worktree;
use crate::platform;

const IGNORED_NAMED: usize = 10;

/// What removing a worktree would lose.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct WorktreeState {
    /// Files.
    pub uncommitted: usize,
    /// Commits that no other branch has.
    pub unmerged: usize,
    /// The first few. They go with it, and count as no work.
    pub ignored: Vec<String>,
}

impl WorktreeState {
    pub fn holds_work(&self) -> bool {
        self.uncommitted + self.unmerged > 0
    }
}

/// Makes one from the commit that `project` is on, and gives its folder that stands for `project`.
pub async fn add(project: &Path, home: &Path, name: &str) -> Result<(Worktree, PathBuf)> {
    let root = super::root_of(project).context("it is not in a git repository")?;
    let has_commit = Git::at(&root).args(["rev-parse", "--quiet", "--verify", "HEAD"]).answer().await?.is_some();
    ensure!(has_commit, "its repository has no commit yet. Make one first");
    platform::create_private_folder(home)?;
    let path = home.canonicalize()?.join(format!("{}-{name}", root.file_name().unwrap_or_default().display()));
    let branch = format!("longleash/{name}");
    Git::at(&root).args(["worktree", "add", "--quiet", "-b", &branch]).args([&path]).output().await?;
    let folder = path.components().chain(project.canonicalize()?.strip_prefix(&root)?.components()).collect();
    // It may hold nothing that is committed.
    std::fs::create_dir_all(&folder)?;
    Ok((Worktree { path: path.to_string_lossy().into(), branch, project: project.to_string_lossy().into() }, folder))
}

pub async fn state(worktree: &Worktree) -> Result<WorktreeState> {
    let Some(place) = place(worktree) else { return Ok(WorktreeState::default()) };
    let mut state = WorktreeState::default();
    let is_there = place == Path::new(&worktree.path);
    if is_there {
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=none",
        ];
        let status = Git::at(place).args(status).output().await?;
        let (ignored, changed): (Vec<_>, Vec<_>) = records(&status).partition(|record| record.starts_with(b"!!"));
        // Git was told not to look at these, so they may hold anything.
        let listed = Git::at(place).args(["ls-files", "-z", "-v"]).output().await?;
        let unwatched = records(&listed)
            .filter(|it| (it[0] == b'S' || it[0].is_ascii_lowercase()) && place.join(git::path(&it[2..])).exists());
        state.uncommitted = changed.len() + unwatched.count();
        // A submodule's repository is the worktree's own, and goes with it.
        let mut open = vec![place.to_owned()];
        while let Some(folder) = open.pop() {
            let listed = Git::at(&folder).args(["ls-files", "-z", "--stage"]).output().await?;
            let modules = records(&listed)
                .filter(|it| it.starts_with(b"160000"))
                .filter_map(|it| it.splitn(2, |byte| *byte == b'\t').nth(1));
            for module in modules.map(|name| folder.join(git::path(name))).filter(|module| module.join(".git").exists())
            {
                let unpushed =
                    Git::at(&module).args(["rev-list", "--count", "HEAD", "--branches", "--not", "--remotes", "--"]);
                state.unmerged += unpushed.line().await?.parse::<usize>()?;
                open.push(module);
            }
        }
        state.ignored =
            ignored.iter().take(IGNORED_NAMED).map(|it| git::path(&it[3..]).display().to_string()).collect();
    }
    // The agent may have left its branch for a detached HEAD.
    let (branch, exclude) = (format!("refs/heads/{}", worktree.branch), format!("--exclude={}", worktree.branch));
    let only_here =
        Git::at(place).args(["rev-list", "--count", "--ignore-missing", &branch]).args(is_there.then_some("HEAD"));
    state.unmerged += only_here
        .args(["--not", &exclude, "--branches", "--remotes", "--tags", "--"])
        .line()
        .await?
        .parse::<usize>()?;
    Ok(state)
}

/// Whatever it holds.
pub async fn remove(worktree: &Worktree) -> Result<()> {
    if Path::new(&worktree.path).exists() {
        super::remove_folder(worktree.path.clone().into()).await?;
    }
    // The project may have been moved, and is then the user's to prune.
    let git = || Git::at(Path::new(&worktree.project));
    let _ = git().args(["worktree", "remove", "--force", &worktree.path]).output().await;
    // It may have been renamed, or be checked out elsewhere by now. It is then the user's.
    let _ = git().args(["branch", "--quiet", "--delete", "--force", &worktree.branch]).output().await;
    Ok(())
}

/// Where git can be asked about it, if the user has deleted its folder by hand.
fn place(worktree: &Worktree) -> Option<&Path> {
    [&worktree.path, &worktree.project].into_iter().map(Path::new).find(|folder| folder.is_dir())
}
