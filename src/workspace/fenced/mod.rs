//! The worktree of a long leash, whose files are hostile input to any git outside its fence.
//!
//! From outside, it is an ordinary linked worktree of the user's repository. Inside the fence, its `.git` leads to a
//! `private` repository that borrows the project's objects. No git runs there but in a fence, through the `helper`, and
//! `sync` moves commits between the two. `guard` keeps git outside from running anything that the worktree holds. So a
//! place that forgets to sync shows stale commits, but never runs the agent's code.

pub mod guard;
pub mod helper;
pub mod hooks;
mod lfs;
mod private;
mod settings;
mod sync;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
pub use sync::{kept_refs, sync, sync_if_project_moved};
use tokio::task::block_in_place;

use self::settings::GitSettings;
use super::git::{self, Git};
use super::unmerged::submodule_repositories;
use super::worktree::{git_dir_of, repository_of};
use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::config::Home;
use crate::fence::{Access, Fence, FenceFolder};
use crate::model::event::Worktree;
use crate::platform::{self, fence::HAS_NAMESPACES};

/// As in git, a chain of repositories that borrow each other's objects is followed this far.
const MOST_ALTERNATES: usize = 6;

#[derive(Clone, Serialize, Deserialize)]
pub struct FencedWorktree {
    pub top: PathBuf,
    folder: FenceFolder,
}

/// Where a fenced worktree's project is. It is saved, so that a filter's process can build a fence without a daemon.
#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    pub checkout: PathBuf,
    /// The git directory that all of its worktrees share.
    pub common_dir: PathBuf,
    /// The fenced worktree's own git directory, as it is seen from outside.
    git_dir: PathBuf,
    /// Where Git LFS keeps its files, if it is set up.
    lfs_objects: Option<PathBuf>,
    /// The folders of objects of the submodules that the project or the worktree has cloned.
    pub submodule_objects: Vec<PathBuf>,
    home: Home,
    /// The user's `PATH`.
    path: OsString,
}

impl FencedWorktree {
    /// The fenced worktree that `folder` is in, by its name or by where it leads.
    pub fn around(folder: &Path) -> Option<Self> {
        // The outermost one counts, as an agent can imitate all of this inside its own.
        let outermost = |folder: &Path| {
            let candidates = folder.ancestors().filter_map(Self::at);
            candidates.filter(|it| it.project_file().exists() && it.top.join(".git").exists()).last()
        };
        match helper::served() {
            Some(_) => None,
            None => outermost(folder).or_else(|| outermost(&folder.canonicalize().ok()?)),
        }
    }

    /// Unlike [`Self::around`], this also finds one whose folder has been deleted.
    pub fn of(worktree: &Worktree) -> Option<Self> {
        Self::at(Path::new(&worktree.path)).filter(|it| it.project_file().exists())
    }

    fn at(top: &Path) -> Option<Self> {
        FenceFolder::of(top).map(|folder| Self { top: top.into(), folder })
    }

    /// Treats `worktree` as fenced from now on. It must be registered in its project, and need have no files yet.
    pub(super) async fn mark(worktree: &Worktree) -> Result<Self> {
        let fenced = Self::at(Path::new(&worktree.path))
            .context(phrase!(foreign_worktree, "it is not one of Longleash's worktrees"))?;
        fenced.survey(worktree).await.map(|_| fenced)
    }

    /// Finds the project and reads its settings, and saves what follows from them.
    async fn survey(&self, worktree: &Worktree) -> Result<(Project, GitSettings)> {
        let checkout = repository_of(worktree).context(phrase!(project_moved, "its project has moved or is gone"))?;
        let git_dir = git_dir_of(&checkout, worktree)
            .await?
            .context(phrase!(worktree_unknown, "its repository doesn't know the worktree"))?;
        let git_dir = git_dir.canonicalize()?;
        let common_dir = git_dir.ancestors().nth(2).context("its repository has no folder")?.to_owned();
        let settings = GitSettings::read(Git::at(&checkout).with_git_dir(&git_dir)).await?;
        let storage = common_dir.join(settings.get("lfs.storage").unwrap_or("lfs"));
        let (home, path) = (Home::open()?, platform::user_path().await.into());
        block_in_place(|| {
            let lfs_objects = settings.has_filter("lfs").then(|| storage.join("objects"));
            let submodules = [&common_dir, &git_dir].into_iter().flat_map(|it| submodule_repositories(it));
            let submodule_objects = submodules.map(|repository| repository.join("objects")).collect();
            let project = Project { checkout, common_dir, git_dir, lfs_objects, submodule_objects, home, path };
            settings.write_for_inside(&self.shown(), &project)?;
            save(&self.shown().join("dot-git"), git_file(&self.repository()))?;
            self.write_guard(&project, &settings)?;
            // This comes last, because it marks the worktree as fenced.
            save(&self.project_file(), serde_json::to_vec(&project)?)?;
            Ok((project, settings))
        })
    }

    pub fn project(&self) -> Result<Project> {
        Ok(serde_json::from_slice(&fs::read(self.project_file())?)?)
    }

    /// Shows the worktree, the private repository and the project's history, and hides the rest of the project.
    fn furnish(&self, fence: &mut Fence, project: &Project, access: Access) {
        fence.guard(&project.checkout);
        fence.guard(&project.common_dir);
        for objects in project.submodule_objects.iter().chain([&project.common_dir.join("objects")]) {
            with_alternates(objects).into_iter().for_each(|objects| fence.show(objects, Access::Read));
            // Git LFS looks for its files beside the objects that a repository borrows.
            fence.show(objects.with_file_name("lfs").join("objects"), Access::Read);
        }
        if let Some(stored) = project.lfs_objects.clone().filter(|_| HAS_NAMESPACES) {
            fence.show_at(project.common_dir.join("lfs/objects"), stored, Access::Read);
        }
        fence.show(&self.top, access);
        fence.show(self.repository(), access);
        fence.show(self.shown(), Access::Read);
        if HAS_NAMESPACES {
            fence.show_at(self.top.join(".git"), self.shown().join("dot-git"), Access::Read);
        } else {
            fence.show(self.top.join(".git"), Access::Read);
            let variables = [("GIT_DIR", self.repository()), ("GIT_WORK_TREE", self.top.clone())];
            fence.variables.extend(variables.map(|(name, path)| (name.into(), path.into())));
        }
    }

    /// A fence with no network, for our own work on the worktree.
    pub(super) fn fence(&self, project: &Project, access: Access) -> Result<Fence> {
        let mut fence = Fence::new(self.folder.clone(), &project.home, &project.path)?;
        self.furnish(&mut fence, project, access);
        Ok(fence)
    }

    fn repository(&self) -> PathBuf {
        self.folder.0.join("git")
    }

    /// The folder of the files that we write for git inside, which can only read them.
    fn shown(&self) -> PathBuf {
        self.folder.0.join("git-settings")
    }

    /// The folder of the files that only we and git outside can see.
    fn hidden(&self) -> PathBuf {
        self.folder.0.join("git-guard")
    }

    /// This exists once the submodules of a short leash have been given repositories inside the fence.
    fn submodules_marker(&self) -> PathBuf {
        self.hidden().join("submodules")
    }

    /// This marks the worktree as fenced. It lies beside the worktree, so that someone who deletes the fence's folder
    /// to free its caches doesn't take the guard away.
    fn project_file(&self) -> PathBuf {
        self.top.with_file_name(format!(".{}.fenced", self.top.file_name().unwrap_or_default().display()))
    }
}

/// Makes the worktree's private repository, or brings it up to date. This must come before anything runs in its fence.
pub async fn prepare(worktree: &Worktree) -> Result<()> {
    let fenced = FencedWorktree::at(Path::new(&worktree.path))
        .context(phrase!(foreign_worktree, "it is not one of Longleash's worktrees"))?;
    // If there were nothing to cover, the agent could make a `.git` of its own.
    ensure!(fenced.top.join(".git").is_file(), phrase!(git_file_gone, "its .git file is gone"));
    fenced.prepare(worktree).await
}

/// Gives `fence` what git needs in a worktree that has been prepared.
pub fn furnish(worktree: &Worktree, fence: &mut Fence) -> Result<()> {
    let Some(fenced) = FencedWorktree::of(worktree) else { return Ok(()) };
    fenced.project().map(|project| fenced.furnish(fence, &project, Access::Write))
}

/// Brings the last commits out, and makes the worktree an ordinary one. Nothing may run in its fence any more.
pub async fn unfence(worktree: &Worktree) -> Result<()> {
    let Some(fenced) = FencedWorktree::of(worktree) else { return forget(worktree).await };
    let handing_over = async {
        sync(worktree).await?;
        fenced.make_branches_of_kept_refs(worktree).await
    };
    // Shortening the leash is the way out when no fence can be built, so it can't depend on one.
    let is_whole = handing_over.await.inspect_err(|error| {
        log(format_args!("The last commits of {} stay in {}: {error:#}", worktree.path, fenced.repository().display()));
    });
    // Submodules and worktrees that the agent has added keep their git directories there.
    let is_in_use = ["modules", "worktrees"].iter().any(|name| fenced.repository().join(name).exists());
    if is_whole.is_ok() && !is_in_use {
        return forget(worktree).await;
    }
    fs::remove_file(fenced.project_file())?;
    // The record of the last sync stays with the repository. Without it, a later fence would take a commit that has been
    // dropped meanwhile for a new one of the agent's.
    let _ = fs::remove_file(fenced.submodules_marker());
    Ok(())
}

/// Deletes all that is kept for the worktree's fence, with any commits that only it has.
pub(super) async fn forget(worktree: &Worktree) -> Result<()> {
    let is_known = |it: &FencedWorktree| it.folder.0.exists() || it.project_file().exists();
    let Some(fenced) = FencedWorktree::at(Path::new(&worktree.path)).filter(is_known) else { return Ok(()) };
    if let Some(checkout) = repository_of(worktree) {
        let _ = fenced.keep(&checkout, Default::default()).await;
    }
    if fenced.project_file().exists() {
        fs::remove_file(fenced.project_file())?;
    }
    if fenced.folder.0.exists() { super::remove_folder(fenced.folder.0).await } else { Ok(()) }
}

/// `objects`, and the folders that it borrows from.
fn with_alternates(objects: &Path) -> Vec<PathBuf> {
    let mut found = vec![objects.to_owned()];
    for at in 0..MOST_ALTERNATES {
        let Some(folder) = found.get(at).cloned() else { break };
        let listed = fs::read(folder.join("info/alternates")).unwrap_or_default();
        let lines = listed.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
        found.extend(lines.map(|line| folder.join(git::path(line))));
    }
    found
}

fn git_file(git_dir: &Path) -> Vec<u8> {
    [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat()
}

/// Replaces a file at once, unless it has this content already. A running fence may have it mounted.
fn save(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    platform::create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content.as_ref())?;
    Ok(draft.into_temp_path().persist(path)?)
}
