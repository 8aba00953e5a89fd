//! A session's own worktree and branch: creating, repairing and removing them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::fenced::{self, FencedWorktree};
use super::git::{self, Git};
use super::refs::{BranchName, StartPoint};
use crate::base::paths::real_path;
use crate::base::phrase::phrase;
use crate::model::event::{Leash, Worktree};
use crate::platform;

/// A worktree as `git worktree list` reports it, whether or not its folder exists.
pub(super) struct RegisteredWorktree {
    path: PathBuf,
    /// The worktree's branch, or its commit if HEAD is detached.
    pub head: String,
}

/// What a new worktree is made from, besides its project.
pub struct NewWorktree<'a> {
    /// The folder that holds the worktrees.
    pub home: &'a Path,
    /// The id of its session, whose start makes the name of its folder unique.
    pub session: &'a str,
    pub branch: BranchName,
    /// For a long one, even the first checkout runs nothing of the files, which a fenced agent may have written.
    pub leash: Leash,
}

/// Creates a worktree of `project`. Also returns the folder in it that matches `project`.
pub async fn add(project: &Path, start: StartPoint, new: NewWorktree<'_>) -> Result<(Worktree, PathBuf)> {
    let root = super::root_of(project).context(phrase!(outside_git, "it is not in a git repository"))?;
    add_at(&root, start, project, project.canonicalize()?.strip_prefix(&root)?, new).await
}

/// Creates a worktree of the repository in `root`. Also returns its subfolder `below`.
pub(super) async fn add_at(
    root: &Path,
    StartPoint { commit, base }: StartPoint,
    project: &Path,
    below: &Path,
    NewWorktree { home, session, branch, leash }: NewWorktree<'_>,
) -> Result<(Worktree, PathBuf)> {
    platform::create_private_folder(home)?;
    let (home, name) = (home.canonicalize()?, folder_name(root, session));
    // A crash during an earlier move of this session may have left a worktree behind.
    let paths = [name.clone()].into_iter().chain((2..10).map(|number| format!("{name}-{number}")));
    let path = paths.map(|name| home.join(name)).find(|path| !path.exists());
    let path =
        path.with_context(|| phrase!(worktree_exists, "{path} exists already", path = home.join(&name).display()))?;
    let folder: PathBuf = path.components().chain(below.components()).collect();
    // The branch is created separately, so that the cleanup below can't delete a branch that already existed.
    let (branch, project) = (branch.create(root, &commit).await?, project.to_string_lossy().into());
    let worktree = Worktree { path: path.to_string_lossy().into(), branch, project, base };
    if let Err(error) = check_out(root, &worktree, &folder, leash).await {
        let _ = remove(&worktree).await;
        return Err(error);
    }
    Ok((worktree, folder))
}

fn folder_name(root: &Path, session: &str) -> String {
    format!("{}-{session:.8}", root.file_name().unwrap_or_default().display())
}

/// Removes the worktree that was being made for `session` when a crash kept that session from being stored.
pub async fn remove_unrecorded(project: &Path, home: &Path, session: &str) -> Result<()> {
    let Some(root) = super::root_of(project).filter(|_| home.exists()) else { return Ok(()) };
    let path = home.canonicalize()?.join(folder_name(&root, session));
    let Some(made) = all_registered(&root).await?.into_iter().find(|it| it.path == path) else { return Ok(()) };
    ensure!(
        made.head.starts_with("longleash"),
        phrase!(on_another_branch, "{path} is on another branch by now", path = path.display())
    );
    let (path, project) = (path.to_string_lossy().into(), root.to_string_lossy().into());
    remove(&Worktree { path, branch: made.head, project, base: None }).await
}

/// How a worktree that was deleted by hand has been recreated.
pub enum Recreated {
    /// The worktree is back, on this branch or commit.
    On(String),
    /// The branch was gone too, so both start again from the project's current commit.
    Anew,
    /// The user has checked the branch out in the project, so the work continues there.
    InProject,
}

pub async fn make_again(worktree: &Worktree, cwd: &Path) -> Result<Recreated> {
    let root = repository_of(worktree).context(phrase!(project_gone, "its project is gone"))?;
    let (top, all) = (Path::new(&worktree.path), all_registered(&root).await?);
    let leash = if FencedWorktree::of(worktree).is_some() { Leash::Long } else { Leash::Short };
    // The worktree's git directory still has its index and its submodules' commits, so it is reused.
    if let Some((known, records)) = all.iter().find(|it| it.path == top).zip(git_dir_of(&root, worktree).await?) {
        std::fs::create_dir_all(cwd)?;
        std::fs::write(top.join(".git"), [b"gitdir: ", records.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        mark_if_long(worktree, leash).await?;
        let writing = Git::at(top).without_lfs().args(["checkout-index", "--all", "--index", "--quiet"]);
        if let Err(error) = writing.try_output().await {
            let _ = std::fs::remove_file(top.join(".git"));
            return Err(error);
        }
        return Ok(Recreated::On(known.head.clone()));
    }
    if all.iter().any(|it| it.path == root && it.head == worktree.branch) {
        return Ok(Recreated::InProject);
    }
    if has_branch(&root, worktree).await? {
        return check_out(&root, worktree, cwd, leash).await.map(|()| Recreated::On(worktree.branch.clone()));
    }
    ensure!(Path::new(&worktree.project).is_dir(), phrase!(project_gone, "its project is gone"));
    Git::at(&root).args(["branch", "--no-track", &worktree.branch]).output().await?;
    check_out(&root, worktree, cwd, leash).await.map(|()| Recreated::Anew)
}

/// Links a worktree to its project again, after the project has moved to `worktree.project`.
pub async fn repair(worktree: &Worktree) -> Result<()> {
    let root =
        super::root_of(Path::new(&worktree.project)).context(phrase!(outside_git, "it is not in a git repository"))?;
    ensure!(root != Path::new(&worktree.path), phrase!(is_the_worktree, "it is the worktree itself"));
    let is_there = Path::new(&worktree.path).exists();
    let is_known = registered(&root, worktree).await?.is_some() || !is_there && has_branch(&root, worktree).await?;
    ensure!(is_known, phrase!(repository_lacks_worktree, "its repository doesn't know {path}", path = worktree.path));
    if is_there {
        Git::at(&root).args(["worktree", "repair", &worktree.path]).output().await?;
        if FencedWorktree::of(worktree).is_some() {
            FencedWorktree::mark(worktree).await?;
        }
    }
    Ok(())
}

/// Removes the worktree and its branch, even if they hold work.
pub async fn remove(worktree: &Worktree) -> Result<()> {
    if Path::new(&worktree.path).exists() {
        super::remove_folder(worktree.path.clone().into()).await?;
    }
    fenced::forget(worktree).await?;
    // If the project has moved, pruning its list of worktrees is left to the user.
    let Some(root) = repository_of(worktree) else { return Ok(()) };
    // The agent may have created more worktrees inside this one.
    for gone in all_registered(&root).await.unwrap_or_default().iter().filter(|it| it.path.starts_with(&worktree.path))
    {
        let _ = Git::at(&root).args(["worktree", "remove", "--force", "--force"]).args([&gone.path]).output().await;
    }
    // If the branch was renamed or is checked out elsewhere, this fails and the user keeps it.
    let _ = Git::at(&root).args(["branch", "--quiet", "--delete", "--force", &worktree.branch]).output().await;
    Ok(())
}

/// The top of the project's repository, unless that has moved or is gone.
pub fn repository_of(worktree: &Worktree) -> Option<PathBuf> {
    if linked_git_dir(Path::new(&worktree.path)).is_some_and(|records| !records.exists()) {
        return None;
    }
    // The project may be a subfolder that the main checkout lacks at present, as on another branch.
    let nearest = Path::new(&worktree.project).ancestors().find(|folder| folder.is_dir())?;
    super::root_of(nearest)
}

/// The git directory that a worktree's or a submodule's `.git` file points to.
pub(super) fn linked_git_dir(checkout: &Path) -> Option<PathBuf> {
    let link = std::fs::read(checkout.join(".git")).ok()?;
    Some(checkout.join(git::path(link.strip_prefix(b"gitdir: ")?.trim_ascii_end())))
}

pub(super) async fn registered(root: &Path, worktree: &Worktree) -> Result<Option<RegisteredWorktree>> {
    Ok(all_registered(root).await?.into_iter().find(|it| it.path == Path::new(&worktree.path)))
}

async fn all_registered(root: &Path) -> Result<Vec<RegisteredWorktree>> {
    let listing = Git::at(root).args(["worktree", "list", "--porcelain"]).line().await?;
    let entry = |lines: &str| {
        let field = |name: &str| lines.lines().find_map(|line| line.strip_prefix(name));
        let head = field("branch refs/heads/").or(field("HEAD "))?.into();
        Some(RegisteredWorktree { path: field("worktree ")?.into(), head })
    };
    Ok(listing.split("\n\n").filter_map(entry).collect())
}

/// The folder in the project's repository where git keeps a worktree's `HEAD`, index and submodules.
pub(super) async fn git_dir_of(root: &Path, worktree: &Worktree) -> Result<Option<PathBuf>> {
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
    Ok(Git::at(root).args(["rev-parse", "--quiet", "--verify", &branch]).try_output().await?.is_some())
}

/// Submodules and Git LFS files are left to [`super::fill`], so that this is quick.
async fn check_out(root: &Path, worktree: &Worktree, cwd: &Path, leash: Leash) -> Result<()> {
    let (top, adding) = (Path::new(&worktree.path), ["worktree", "add", "--quiet", "--no-checkout"]);
    Git::at(root).args(adding).args([&worktree.path, &worktree.branch]).output().await?;
    let writing = async {
        share_git_crypt_keys(top)?;
        mark_if_long(worktree, leash).await?;
        Git::at(top).without_lfs().args(["reset", "--quiet", "--hard", "--no-recurse-submodules"]).output().await
    };
    if let Err(error) = writing.await {
        // Half of a checkout would later pass for a worktree in which files were deleted.
        let _ = Git::at(root).args(["worktree", "remove", "--force", &worktree.path]).output().await;
        return Err(error);
    }
    // `cwd` is missing from the checkout if it has no committed files.
    Ok(std::fs::create_dir_all(cwd)?)
}

async fn mark_if_long(worktree: &Worktree, leash: Leash) -> Result<()> {
    match leash {
        Leash::Long => FencedWorktree::mark(worktree).await.map(drop),
        Leash::Short => Ok(()),
    }
}

/// git-crypt looks for its keys in the worktree's own git directory, and fails the checkout without them. They are
/// linked, so that no copy outlasts `git-crypt lock` in the project.
fn share_git_crypt_keys(top: &Path) -> Result<()> {
    let (records, keys) = (linked_git_dir(top).context("git made no worktree")?, Path::new("../../git-crypt"));
    if records.join(keys).is_dir() {
        platform::make_link(keys, &records.join("git-crypt"))?;
    }
    Ok(())
}
