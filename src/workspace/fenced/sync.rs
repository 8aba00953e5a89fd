//! Moving commits between a fenced worktree's private repository and the user's.
//!
//! The session's branch follows the agent's `HEAD`, whatever branch that is on, because the files follow it too. The
//! agent's other branches and its stashes are kept under `refs/longleash/`. There they count as unmerged work, and keep
//! `git gc` in the project from deleting the objects that they borrow.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::{block_in_place, spawn_blocking};

use super::helper::{Reply, Request};
use super::private::{AgentState, PrivateRepository, ProjectState, Refs, list_refs};
use super::settings::GitSettings;
use super::{FencedWorktree, Project, lfs, save};
use crate::base::daemon_log::log;
use crate::base::phrase::phrase;
use crate::base::text::fingerprint;
use crate::model::event::Worktree;
use crate::platform;
use crate::workspace::checkout::Checkout;
use crate::workspace::git::Git;
use crate::workspace::refs::BranchName;

const MOST_KEPT_REFS: usize = 200;
const NAME_CHARS: usize = 40;
const PACK_BYTES: u64 = 2 << 30;
/// As in git, fewer objects than this are not worth a pack of their own.
const MIN_OBJECTS_TO_KEEP_PACKED: u32 = 100;

/// How the last sync left things.
#[derive(Default, Serialize, Deserialize)]
struct Synced {
    head: Option<String>,
    /// A fingerprint of the project's refs and of its place.
    project: String,
    unfinished: Option<Vec<String>>,
}

/// Brings the agent's commits out, and the project's branches in. It does nothing for a worktree with no fence.
pub async fn sync(worktree: &Worktree) -> Result<()> {
    match FencedWorktree::of(worktree) {
        Some(fenced) => {
            fenced.sync(worktree, true).await.context(phrase!(commits_unreadable, "the agent's commits can't be read"))
        }
        None => Ok(()),
    }
}

/// Like [`sync`], but builds no fence unless the project has news for the agent.
pub async fn sync_if_project_moved(worktree: &Worktree) -> Result<()> {
    match FencedWorktree::of(worktree) {
        Some(fenced) => fenced.sync(worktree, false).await,
        None => Ok(()),
    }
}

/// The commits of the agent's other branches and stashes, by the names of their refs in the project.
pub async fn kept_refs(checkout: &Path, top: &Path) -> Result<Refs> {
    let listing = Git::at(checkout).args(["for-each-ref", "--format=%(refname) %(objectname)", &kept_prefix(top)]);
    let listed = listing.line().await?;
    Ok(listed.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.into(), id.into())).collect())
}

fn kept_prefix(top: &Path) -> String {
    format!("refs/longleash/{}/", fingerprint(top.as_os_str().as_encoded_bytes()))
}

impl FencedWorktree {
    /// The files that conflict, if the agent was in the middle of a merge or the like at the last sync.
    pub fn unfinished(&self) -> Option<Vec<String>> {
        self.synced().unfinished
    }

    /// Makes the private repository, or brings it up to date.
    pub(super) async fn prepare(&self, worktree: &Worktree) -> Result<()> {
        let _lock = self.lock().await?;
        let (project, settings) = self.survey(worktree).await?;
        let state = self.project_state(worktree, &project, &settings).await?;
        if !self.repository().exists() {
            block_in_place(|| {
                // No fence has seen this folder, so it is safe to write to.
                let draft = tempfile::tempdir_in(&self.folder.0)?;
                PrivateRepository::of(self).create_in(draft.path(), &state)?;
                let is_index_usable = !settings.has_filter("git-crypt") && state.index.is_some();
                if is_index_usable {
                    self.save(Synced { head: state.head.clone(), project: stamp(&state), unfinished: None })?;
                }
                anyhow::Ok(fs::rename(draft.keep(), self.repository())?)
            })?;
        }
        let catching_up = async {
            let synced = self.synced();
            if !synced.fits(&state) {
                self.exchange(&project, ProjectState { last_head: synced.head, ..state }).await?;
            }
            // The leash was short when these submodules were checked out, so their repositories are out of reach.
            if project.git_dir.join("modules").exists() && !self.submodules_marker().exists() {
                self.ask::<Vec<String>>(Request::Fill { submodule_objects: project.submodule_objects.clone() }).await?;
                save(&self.submodules_marker(), "")?;
            }
            anyhow::Ok(())
        };
        // If the agent has broken its repository, it must be able to start and mend that.
        catching_up.await.unwrap_or_else(|error| log(format_args!("Can't sync {}: {error:#}", worktree.path)));
        Ok(())
    }

    async fn sync(&self, worktree: &Worktree, is_for_agents_commits: bool) -> Result<()> {
        let _lock = self.lock().await?;
        // A deleted worktree is made again from its branch as it is.
        if !self.top.join(".git").is_file() {
            return Ok(());
        }
        let (project, settings) = self.survey(worktree).await?;
        let state = self.project_state(worktree, &project, &settings).await?;
        if self.repository().exists() && (is_for_agents_commits || !self.synced().fits(&state)) {
            self.exchange(&project, state).await?;
        }
        Ok(())
    }

    async fn project_state(
        &self,
        worktree: &Worktree,
        project: &Project,
        settings: &GitSettings,
    ) -> Result<ProjectState> {
        let checkout = Checkout::at(&self.top);
        let (head, mut refs, kept) = tokio::try_join!(
            checkout.commit("HEAD"),
            list_refs(checkout.git()),
            kept_refs(&project.checkout, &self.top)
        )?;
        refs.remove(&format!("refs/heads/{}", worktree.branch));
        let mut files = project.git_dir.read_dir()?.flatten();
        let is_split = files.any(|file| file.file_name().as_encoded_bytes().starts_with(b"sharedindex."));
        Ok(ProjectState {
            branch: worktree.branch.clone(),
            head,
            last_head: self.synced().head,
            refs,
            kept: kept.into_values().collect(),
            objects: project.common_dir.join("objects"),
            index: (!is_split).then(|| project.git_dir.join("index")),
            object_format: settings.get("extensions.objectformat").map(Into::into),
            shallow: fs::read_to_string(project.common_dir.join("shallow")).unwrap_or_default(),
        })
    }

    async fn exchange(&self, project: &Project, state: ProjectState) -> Result<()> {
        let (branch, mut head, last_head) = (state.branch.clone(), state.head.clone(), state.last_head.clone());
        let (checkout, project_stamp) = (Checkout::at(&self.top), stamp(&state));
        let Reply { answer: AgentState { head: agents, mut others, unfinished }, rest, .. } =
            self.ask(Request::Sync(state)).await?;
        let is_id = |id: &String| [40, 64].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(agents.iter().chain(others.iter().map(|(_, id)| id)).all(is_id), "the fence named no commit");
        ensure!(
            others.len() < MOST_KEPT_REFS,
            phrase!(
                too_many_refs,
                "the agent has {count} branches and stashes. Have it delete some",
                count = others.len()
            )
        );
        take_pack(&project.checkout, rest).await.context(phrase!(git_refuses_commits, "git refuses them"))?;
        if let Some(stored) = &project.lfs_objects {
            block_in_place(|| lfs::take_files(&self.repository(), stored))?;
        }
        match agents {
            None => head = last_head,
            Some(agents) if head.as_ref() == Some(&agents) => {}
            // No other branch of the user's is ever moved, even if they have checked it out here.
            Some(agents) if checkout.branch().await? != Some(branch) => others.push(("head".into(), agents)),
            Some(agents) => {
                ensure!(
                    checkout.commit("HEAD").await? == head,
                    phrase!(branch_just_moved, "the branch has just moved. Try again")
                );
                checkout
                    .git()
                    .args(["reset", "--quiet", "--mixed", &format!("{agents}^{{commit}}"), "--"])
                    .output()
                    .await?;
                head = Some(agents);
            }
        }
        self.keep(&project.checkout, others).await?;
        self.save(Synced { head, project: project_stamp, unfinished })
    }

    /// Makes the kept refs those for `commits`, each of which has a name of the agent's.
    pub(super) async fn keep(&self, checkout: &Path, commits: Vec<(String, String)>) -> Result<()> {
        let ref_for = |(name, id): (String, String)| {
            let plain = name.chars().take(NAME_CHARS).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
            (format!("{}{}-{id:.8}", kept_prefix(&self.top), String::from_iter(plain)), id)
        };
        let (old, new) = (kept_refs(checkout, &self.top).await?, Refs::from_iter(commits.into_iter().map(ref_for)));
        if old != new {
            let deletions = old.keys().filter(|name| !new.contains_key(*name)).map(|name| format!("delete {name}\n"));
            let changes = deletions.chain(new.iter().map(|(name, id)| format!("update {name} {id}^{{commit}}\n")));
            Git::at(checkout).args(["update-ref", "--stdin"]).input(String::from_iter(changes)).output().await?;
        }
        Ok(())
    }

    /// Gives each kept commit that no branch has a branch of its own, where the user will find it.
    pub(super) async fn make_branches_of_kept_refs(&self, worktree: &Worktree) -> Result<()> {
        let checkout = Checkout::at(&self.project()?.checkout);
        let elsewhere = ["--branches", "--remotes", "--tags"].map(String::from);
        for (name, id) in kept_refs(&checkout.top, &self.top).await? {
            if checkout.count(&id, &elsewhere).await? > 0 {
                let name = format!("{}-{}", worktree.branch, name.rsplit('/').next().unwrap_or_default());
                BranchName::Given(name).create(&checkout.top, &id).await?;
            }
        }
        Ok(())
    }

    async fn lock(&self) -> Result<File> {
        platform::create_private_folder(&self.hidden())?;
        let file = platform::open_private(&self.hidden().join("lock"))?;
        Ok(spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    fn synced(&self) -> Synced {
        serde_json::from_slice(&fs::read(self.hidden().join("synced.json")).unwrap_or_default()).unwrap_or_default()
    }

    fn save(&self, synced: Synced) -> Result<()> {
        Ok(save(&self.hidden().join("synced.json"), serde_json::to_vec(&synced)?)?)
    }
}

impl Synced {
    fn fits(&self, state: &ProjectState) -> bool {
        self.head == state.head && self.project == stamp(state)
    }
}

fn stamp(state: &ProjectState) -> String {
    fingerprint(format!("{:?}", (&state.refs, &state.objects, &state.shallow)))
}

/// Adds the objects in the rest of `pack` to the repository, if each is well formed and all that they name is there.
async fn take_pack(checkout: &Path, mut pack: File) -> Result<()> {
    let (start, mut header) = (pack.stream_position()?, [0; 12]);
    if pack.read_exact(&mut header).is_err() {
        return Ok(());
    }
    let mut git = || {
        pack.seek(SeekFrom::Start(start))?;
        anyhow::Ok(Git::at(checkout).input_file(pack.try_clone()?))
    };
    // It is checked in a folder of our own, so that a bad one leaves nothing in the repository.
    let (scratch, most) = (tempfile::tempdir()?, format!("--max-input-size={PACK_BYTES}"));
    git()?.args(["index-pack", "--stdin", "--strict", &most]).args([scratch.path().join("new.pack")]).output().await?;
    let [.., a, b, c, d] = header;
    let is_small = u32::from_be_bytes([a, b, c, d]) < MIN_OBJECTS_TO_KEEP_PACKED;
    git()?.args(if is_small { ["unpack-objects", "-q"] } else { ["index-pack", "--stdin"] }).output().await.map(drop)
}
