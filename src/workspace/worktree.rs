//! A session's own worktree and branch: making it, mending it and removing it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::git::{self, Git};
use crate::event::Worktree;
use crate::platform;

/// What the project's repository remembers of a worktree, whether or not its folder is there.
pub(super) struct Registered {
    path: PathBuf,
    /// The branch that it is on, or the commit if it is on none.
    pub head: String,
}

/// Makes one from the commit that `project` is on, and gives its folder that stands for `project`.
pub async fn add(project: &Path, home: &Path, name: &str) -> Result<(Worktree, PathBuf)> {
    let root = super::root_of(project).context("it is not in a git repository")?;
    let has_commit = Git::at(&root).args(["rev-parse", "--quiet", "--verify", "HEAD"]).answer().await?.is_some();
    ensure!(has_commit, "its repository has no commit yet. Make one first");
    platform::create_private_folder(home)?;
    let path = home.canonicalize()?.join(format!("{}-{name}", root.file_name().unwrap_or_default().display()));
    ensure!(!path.exists(), "{} exists already. Try again", path.display());
    let folder: PathBuf = path.components().chain(project.canonicalize()?.strip_prefix(&root)?.components()).collect();
    let (branch, project) = (format!("longleash/{name}"), project.to_string_lossy().into());
    let worktree = Worktree { path: path.to_string_lossy().into(), branch, project };
    // The branch comes first, so that a failure below deletes only a branch that we made.
    Git::at(&root).args(["branch", "--no-track", &worktree.branch]).output().await?;
    if let Err(error) = check_out(&root, &worktree, &worktree.branch, &folder).await {
        let _ = remove(&worktree).await;
        return Err(error);
    }
    Ok((worktree, folder))
}

/// For one that was deleted by hand. Gives the branch or commit that it is on, unless it had to start from the project's.
pub async fn make_again(worktree: &Worktree, cwd: &Path) -> Result<Option<String>> {
    let root = repository_of(worktree).context("its project is gone")?;
    // The agent may have left our branch for one of its own.
    let mut heads = Vec::from_iter(registered(&root, worktree).await?.map(|it| it.head));
    heads.push(worktree.branch.clone());
    for head in heads {
        if Git::at(&root).args(["rev-parse", "--quiet", "--verify", &head]).answer().await?.is_some() {
            return check_out(&root, worktree, &head, cwd).await.map(|()| Some(head));
        }
    }
    ensure!(Path::new(&worktree.project).is_dir(), "its project is gone");
    Git::at(&root).args(["branch", "--no-track", &worktree.branch]).output().await?;
    check_out(&root, worktree, &worktree.branch, cwd).await.map(|()| None)
}

/// Links a worktree to its project again, after the project has moved to `worktree.project`.
pub async fn repair(worktree: &Worktree) -> Result<()> {
    let root = super::root_of(Path::new(&worktree.project)).context("it is not in a git repository")?;
    ensure!(root != Path::new(&worktree.path), "it is the worktree itself");
    let branch = format!("refs/heads/{}", worktree.branch);
    let has_branch = Git::at(&root).args(["rev-parse", "--quiet", "--verify", &branch]).answer().await?.is_some();
    let is_there = Path::new(&worktree.path).exists();
    let is_known = registered(&root, worktree).await?.is_some() || has_branch && !is_there;
    ensure!(is_known, "its repository doesn't know {}", worktree.path);
    if is_there {
        Git::at(&root).args(["worktree", "repair", &worktree.path]).output().await?;
    }
    Ok(())
}

/// Removes it, whatever it holds.
pub async fn remove(worktree: &Worktree) -> Result<()> {
    if Path::new(&worktree.path).exists() {
        super::remove_folder(worktree.path.clone().into()).await?;
    }
    // The project may have been moved, and is then the user's to prune.
    let Some(root) = repository_of(worktree) else { return Ok(()) };
    // The agent may have made worktrees of its own inside ours.
    for gone in all_registered(&root).await.unwrap_or_default().iter().filter(|it| it.path.starts_with(&worktree.path))
    {
        let _ = Git::at(&root).args(["worktree", "remove", "--force", "--force"]).args([&gone.path]).output().await;
    }
    // It may have been renamed, or be checked out elsewhere by now. It is then the user's.
    let _ = Git::at(&root).args(["branch", "--quiet", "--delete", "--force", &worktree.branch]).output().await;
    Ok(())
}

/// The top of its project's repository, unless that has moved or is gone.
pub fn repository_of(worktree: &Worktree) -> Option<PathBuf> {
    // A worktree's `.git` is a file that names its records in the project's repository.
    let link = std::fs::read(Path::new(&worktree.path).join(".git")).unwrap_or_default();
    let records =
        link.strip_prefix(b"gitdir: ").map(|it| Path::new(&worktree.path).join(git::path(it.trim_ascii_end())));
    if records.is_some_and(|records| !records.exists()) {
        return None;
    }
    // The project may be a folder that the main checkout has since lost, as on another branch.
    let nearest = Path::new(&worktree.project).ancestors().find(|folder| folder.is_dir())?;
    super::root_of(nearest)
}

pub(super) async fn registered(root: &Path, worktree: &Worktree) -> Result<Option<Registered>> {
    Ok(all_registered(root).await?.into_iter().find(|it| it.path == Path::new(&worktree.path)))
}

async fn all_registered(root: &Path) -> Result<Vec<Registered>> {
    let listing = Git::at(root).args(["worktree", "list", "--porcelain"]).line().await?;
    let entry = |lines: &str| {
        let field = |name: &str| lines.lines().find_map(|line| line.strip_prefix(name));
        let head = field("branch refs/heads/").or(field("HEAD "))?.into();
        Some(Registered { path: field("worktree ")?.into(), head })
    };
    Ok(listing.split("\n\n").filter_map(entry).collect())
}

async fn check_out(root: &Path, worktree: &Worktree, head: &str, cwd: &Path) -> Result<()> {
    // With `--force`, git would also check out a branch that the user has open elsewhere.
    if registered(root, worktree).await?.is_some() {
        Git::at(root).args(["worktree", "remove", "--force", "--force", &worktree.path]).output().await?;
    }
    Git::at(root).args(["worktree", "add", "--quiet", &worktree.path, head]).output().await?;
    // It may hold nothing that is committed.
    Ok(std::fs::create_dir_all(cwd)?)
}
