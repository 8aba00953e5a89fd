//! A session's own worktree and branch: making it, mending it and removing it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::git::{self, Git};
use crate::base::paths::real_path;
use crate::model::event::Worktree;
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
    if let Err(error) = check_out(&root, &worktree, &folder).await {
        let _ = remove(&worktree).await;
        return Err(error);
    }
    Ok((worktree, folder))
}

/// What became of a worktree that was deleted by hand.
pub enum Remade {
    /// It is back, on this branch or commit.
    On(String),
    /// Its branch was gone too, so both start from the project's current commit.
    Anew,
    /// The user has checked its branch out in the project, so the work is there now.
    InProject,
}

pub async fn make_again(worktree: &Worktree, cwd: &Path) -> Result<Remade> {
    let root = repository_of(worktree).context("its project is gone")?;
    let (top, all) = (Path::new(&worktree.path), all_registered(&root).await?);
    // Git's records of it hold its index and its submodules' commits, so they are used again rather than replaced.
    if let Some((known, records)) = all.iter().find(|it| it.path == top).zip(records_of(&root, worktree).await?) {
        std::fs::create_dir_all(cwd)?;
        std::fs::write(top.join(".git"), [b"gitdir: ", records.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        if let Err(error) = Git::at(top).args(["checkout-index", "--all", "--index", "--quiet"]).answer().await {
            let _ = std::fs::remove_file(top.join(".git"));
            return Err(error);
        }
        return Ok(Remade::On(known.head.clone()));
    }
    if all.iter().any(|it| it.path == root && it.head == worktree.branch) {
        return Ok(Remade::InProject);
    }
    if has_branch(&root, worktree).await? {
        return check_out(&root, worktree, cwd).await.map(|()| Remade::On(worktree.branch.clone()));
    }
    ensure!(Path::new(&worktree.project).is_dir(), "its project is gone");
    Git::at(&root).args(["branch", "--no-track", &worktree.branch]).output().await?;
    check_out(&root, worktree, cwd).await.map(|()| Remade::Anew)
}

/// Links a worktree to its project again, after the project has moved to `worktree.project`.
pub async fn repair(worktree: &Worktree) -> Result<()> {
    let root = super::root_of(Path::new(&worktree.project)).context("it is not in a git repository")?;
    ensure!(root != Path::new(&worktree.path), "it is the worktree itself");
    let is_there = Path::new(&worktree.path).exists();
    let is_known = registered(&root, worktree).await?.is_some() || !is_there && has_branch(&root, worktree).await?;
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
    if linked_records(Path::new(&worktree.path)).is_some_and(|records| !records.exists()) {
        return None;
    }
    // The project may be a folder that the main checkout has since lost, as on another branch.
    let nearest = Path::new(&worktree.project).ancestors().find(|folder| folder.is_dir())?;
    super::root_of(nearest)
}

/// In a worktree or a submodule, `.git` is a file that names the folder in which git keeps its records.
pub(super) fn linked_records(checkout: &Path) -> Option<PathBuf> {
    let link = std::fs::read(checkout.join(".git")).ok()?;
    Some(checkout.join(git::path(link.strip_prefix(b"gitdir: ")?.trim_ascii_end())))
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

/// The folder in the project's repository where git keeps a worktree's `HEAD`, index and submodules.
pub(super) async fn records_of(root: &Path, worktree: &Worktree) -> Result<Option<PathBuf>> {
    let all = root.join(Git::at(root).args(["rev-parse", "--git-common-dir"]).line().await?).join("worktrees");
    let is_its = |records: &PathBuf| {
        let link = std::fs::read(records.join("gitdir")).unwrap_or_default();
        let folder = records.join(git::path(link.trim_ascii_end())).parent().and_then(real_path);
        folder.is_some_and(|folder| folder == Path::new(&worktree.path))
    };
    Ok(all.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).find(is_its))
}

async fn has_branch(root: &Path, worktree: &Worktree) -> Result<bool> {
    let branch = format!("refs/heads/{}", worktree.branch);
    Ok(Git::at(root).args(["rev-parse", "--quiet", "--verify", &branch]).answer().await?.is_some())
}

async fn check_out(root: &Path, worktree: &Worktree, cwd: &Path) -> Result<()> {
    Git::at(root).args(["worktree", "add", "--quiet", &worktree.path, &worktree.branch]).output().await?;
    // It may hold nothing that is committed.
    Ok(std::fs::create_dir_all(cwd)?)
}
