//! What removing a worktree would lose.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::checkout::Checkout;
use super::fenced::helper::Request;
use super::fenced::{self, FencedWorktree};
use super::git::{self, Git, records};
use super::merged;
use super::worktree::{git_dir_of, linked_git_dir, registered, repository_of};
use crate::base::paths::real_path;
use crate::base::phrase::{Phrase, phrase};
use crate::model::event::Worktree;

/// How many ignored files, and how many nested repositories, are listed.
const MAX_LISTED: usize = 10;

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct WorktreeState {
    /// Files that differ from the last commit.
    pub uncommitted: usize,
    /// Commits that no other branch has, and whose work was not merged by a squash or a pull request either.
    pub unmerged: usize,
    /// The first few repositories and worktrees inside the worktree, other than submodules. Each counts as work.
    pub repositories: Vec<String>,
    /// The first few ignored files. They are deleted with the worktree, and don't count as work.
    pub ignored: Vec<String>,
}

/// The files and commits that only submodules hold, and the folders of those submodules.
type WorkInSubmodules = (WorktreeState, HashSet<PathBuf>);

impl WorktreeState {
    pub async fn of(worktree: &Worktree) -> Result<Self> {
        let (top, mut state) = (Path::new(&worktree.path), Self::default());
        let root = match repository_of(worktree) {
            None if !top.exists() => return Ok(state),
            root => root.with_context(|| {
                phrase!(named_project_moved, "its project {project} has moved or is gone", project = worktree.project)
            })?,
        };
        fenced::sync(worktree).await?;
        // A submodule's repository is deleted with the worktree, even if the submodule is not checked out.
        let records = git_dir_of(&root, worktree).await?;
        let counted = block_in_place(|| records.map(|records| submodule_repositories(&records)).unwrap_or_default());
        for repository in &counted {
            state.unmerged += unpushed(repository).await?;
        }
        if top.join(".git").is_dir() {
            // Someone created a new repository here, and the project has none of its commits.
            state.repositories.push(".git".into());
        } else if top.exists() {
            // Without `.git`, git would report on an enclosing repository instead.
            ensure!(top.join(".git").exists(), phrase!(git_file_gone, "its .git file is gone"));
            state.count_files(top).await?;
            let submodules = match FencedWorktree::of(worktree) {
                Some(fenced) => state.count_in_fenced_submodules(&fenced).await?,
                None => state.count_in_submodules(top, &counted).await?,
            };
            let top = top.to_owned();
            state.repositories = tokio::task::spawn_blocking(move || repositories_in(&top, &submodules)).await??;
        }
        state.unmerged = state.unmerged.saturating_add(unmerged_commits(&root, worktree).await?);
        Ok(state)
    }

    /// Describes the work that would be lost, if there is any.
    pub fn work(&self, branch: &str) -> Option<Phrase> {
        let parts = [
            (self.uncommitted > 0)
                .then(|| phrase!(uncommitted_files, "uncommitted files: {count}", count = self.uncommitted)),
            (self.unmerged > 0)
                .then(|| phrase!(commits_only_on, "commits only on {branch}: {count}", branch, count = self.unmerged)),
            (!self.repositories.is_empty()).then(|| {
                phrase!(repositories_inside, "repositories inside: {names}", names = self.repositories.join(", "))
            }),
        ];
        Some(Phrase::join(parts.into_iter().flatten(), "; ")).filter(|work| !work.is_empty())
    }

    async fn count_files(&mut self, top: &Path) -> Result<()> {
        let status =
            "status --porcelain -z --no-renames --untracked-files=all --ignored=matching --ignore-submodules=none";
        let status = Git::at(top).args(status.split(' ')).output().await?;
        let (ignored, changed): (Vec<_>, Vec<_>) = records(&status).partition(|record| record.starts_with(b"!!"));
        // `git status` skips files marked skip-worktree or assume-unchanged, so they may hold any change.
        let listed = Git::at(top).args(["ls-files", "-z", "-v"]).output().await?;
        let unwatched = records(&listed)
            .filter(|it| (it[0] == b'S' || it[0].is_ascii_lowercase()) && top.join(git::path(&it[2..])).exists());
        self.uncommitted = changed.len() + unwatched.count();
        self.ignored = ignored.iter().take(MAX_LISTED).map(|it| git::path(&it[3..]).display().to_string()).collect();
        Ok(())
    }

    /// Git outside doesn't look into the submodules of a fenced worktree, as their settings are the agent's.
    async fn count_in_fenced_submodules(&mut self, fenced: &FencedWorktree) -> Result<HashSet<PathBuf>> {
        if !fenced.top.join(".gitmodules").exists() {
            return Ok(HashSet::new());
        }
        let (work, found): WorkInSubmodules = fenced.ask(Request::WorkInSubmodules).await?.answer;
        self.uncommitted = self.uncommitted.saturating_add(work.uncommitted);
        self.unmerged = self.unmerged.saturating_add(work.unmerged);
        Ok(found)
    }

    /// Counts the work in submodules, and returns the checked-out ones. `counted` lists repositories counted already.
    async fn count_in_submodules(&mut self, top: &Path, counted: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        let (mut open, mut found) = (vec![top.to_owned()], HashSet::new());
        while let Some(folder) = open.pop() {
            let listed = Git::at(&folder).args(["ls-files", "-z", "--stage"]).output().await?;
            let modules = records(&listed)
                .filter(|it| it.starts_with(b"160000"))
                .filter_map(|it| it.splitn(2, |byte| *byte == b'\t').nth(1));
            for module in modules.map(|name| folder.join(git::path(name))) {
                if !module.join(".git").exists() {
                    // `git status` doesn't look into the folder of a submodule that was never checked out.
                    self.uncommitted += module.read_dir().map_or(0, Iterator::count);
                    continue;
                }
                if module.join(".git").is_dir() {
                    self.unmerged += unpushed(&module.join(".git")).await?;
                } else if !linked_git_dir(&module).and_then(|it| real_path(&it)).is_some_and(|it| counted.contains(&it))
                {
                    // A nested worktree that was committed looks like a submodule, but is not one.
                    continue;
                }
                found.insert(module.clone());
                open.push(module);
            }
        }
        Ok(found)
    }
}

/// This runs inside the fence, where the worktree's git directory is `git_dir`.
pub(super) async fn work_in_submodules(top: &Path, git_dir: &Path) -> Result<WorkInSubmodules> {
    let (mut work, counted) = (WorktreeState::default(), submodule_repositories(git_dir));
    for repository in &counted {
        work.unmerged += unpushed(repository).await?;
    }
    let found = work.count_in_submodules(top, &counted).await?;
    for folder in &found {
        work.uncommitted += records(&Git::at(folder).args(["status", "--porcelain", "-z"]).output().await?).count();
    }
    Ok((work, found))
}

async fn unmerged_commits(root: &Path, worktree: &Worktree) -> Result<usize> {
    let (checkout, mut heads) = (Checkout::at(root), Vec::new());
    // The agent may have left its branch for a detached HEAD.
    let current = registered(root, worktree).await?.map(|it| it.head);
    for name in [format!("refs/heads/{}", worktree.branch)].into_iter().chain(current) {
        heads.extend(checkout.commit(&name).await?.filter(|head| !heads.contains(head)));
    }
    heads.extend(fenced::kept_refs(root, Path::new(&worktree.path)).await?.into_values());
    let count = async |merged: &[String]| {
        let counting = checkout.git().args(["rev-list", "--count", "--ignore-missing"]).args(&heads).args(["--not"]);
        let elsewhere = [&format!("--exclude={}", worktree.branch), "--branches", "--remotes", "--tags", "--"];
        anyhow::Ok(counting.args(merged).args(elsewhere).line().await?.parse::<usize>()?)
    };
    if count(&[]).await? == 0 {
        return Ok(0);
    }
    let mut merged = Vec::new();
    for head in &heads {
        merged.extend(merged::anywhere(root, worktree, head).await?);
    }
    count(&merged).await
}

async fn unpushed(repository: &Path) -> Result<usize> {
    let counting =
        "--git-dir=. --work-tree=. rev-list --count --ignore-missing HEAD refs/stash --branches --not --remotes --";
    Ok(Git::at(repository).args(counting.split(' ')).line().await?.parse()?)
}

pub(super) fn submodule_repositories(records: &Path) -> Vec<PathBuf> {
    let folders = walkdir::WalkDir::new(records.join("modules")).into_iter().filter_entry(|it| it.file_type().is_dir());
    folders.flatten().filter(|it| is_bare_repository(it.path())).filter_map(|it| real_path(it.path())).collect()
}

fn is_bare_repository(folder: &Path) -> bool {
    ["HEAD", "objects", "refs"].iter().all(|name| folder.join(name).exists())
}

/// Finds nested repositories by walking the tree, since `git status` misses a clone in an ignored folder.
fn repositories_in(top: &Path, submodules: &HashSet<PathBuf>) -> Result<Vec<String>> {
    let (mut walk, mut found) = (walkdir::WalkDir::new(top).min_depth(1).into_iter(), Vec::new());
    while found.len() < MAX_LISTED
        && let Some(entry) = walk.next().transpose()?
    {
        if !entry.file_type().is_dir() {
            continue;
        }
        let is_checkout = entry.path().join(".git").exists() && !submodules.contains(entry.path());
        if entry.file_name() == ".git" {
            walk.skip_current_dir();
        } else if is_checkout || is_bare_repository(entry.path()) {
            found.push(entry.path().strip_prefix(top)?.display().to_string());
            walk.skip_current_dir();
        }
    }
    found.sort();
    Ok(found)
}
