//! The repository that git has inside the fence. Apart from its first creation, this runs only in the helper.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::settings::GitSettings;
use super::{FencedWorktree, save};
use crate::platform;
use crate::process::input_file;
use crate::workspace::branch_files::copy_index_to;
use crate::workspace::checkout::Checkout;
use crate::workspace::git::{Git, records};

/// What git keeps while an operation waits for someone.
const OPERATIONS: [&str; 5] = ["MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
/// The project's refs as they were last copied. One that differs from this is the agent's.
const MIRRORED: &str = "mirrored.json";

/// Object ids by the full names of their refs.
pub type Refs = BTreeMap<String, String>;

/// What the private repository is told of the user's.
#[derive(Serialize, Deserialize)]
pub struct ProjectState {
    pub branch: String,
    /// The worktree's commit outside, and what that was after the last sync.
    pub head: Option<String>,
    pub last_head: Option<String>,
    /// The other branches, and the tags.
    pub refs: Refs,
    /// The agent's commits that are kept outside already.
    pub kept: Vec<String>,
    pub objects: PathBuf,
    /// The index outside, unless it is split into several files.
    pub index: Option<PathBuf>,
    pub object_format: Option<String>,
    /// The commits at which a shallow clone's history ends.
    pub shallow: String,
}

#[derive(Serialize, Deserialize)]
pub struct AgentState {
    /// The commit that the session's branch should be at. `None` if that can't be said just now, as during a rebase.
    pub head: Option<String>,
    /// The agent's other branches and stashes, each as a name and a commit.
    pub others: Vec<(String, String)>,
    /// If a merge or the like is unfinished, the files that conflict.
    pub unfinished: Option<Vec<String>>,
}

pub struct PrivateRepository<'a> {
    pub fenced: &'a FencedWorktree,
    pub git_dir: PathBuf,
    checkout: Checkout,
}

impl<'a> PrivateRepository<'a> {
    pub fn of(fenced: &'a FencedWorktree) -> Self {
        Self { fenced, git_dir: fenced.repository(), checkout: Checkout::at(&fenced.top) }
    }

    /// Writes a new repository into `folder`. It starts no process, so that it adds little to an agent's start.
    pub fn create_in(&self, folder: &Path, project: &ProjectState) -> Result<()> {
        let mut settings = GitSettings::default();
        settings.set("core.repositoryformatversion", if project.object_format.is_some() { "1" } else { "0" });
        project.object_format.iter().for_each(|format| settings.set("extensions.objectformat", format));
        settings.set("include.path", self.fenced.shown().join("config").to_string_lossy());
        save(&folder.join("config"), settings.text())?;
        platform::create_private_folder(&folder.join("refs/heads"))?;
        let branch = format!("refs/heads/{}", project.branch);
        // These are from a repository that was deleted. If this one lacked them, the next sync would drop them outside too.
        let kept = Refs::from_iter(project.kept.iter().map(|id| (format!("refs/heads/kept-{id:.8}"), id.clone())));
        let refs = project.refs.iter().chain(&kept).chain(project.head.iter().map(|head| (&branch, head)));
        save(&folder.join("packed-refs"), String::from_iter(refs.map(|(name, id)| format!("{id} {name}\n"))))?;
        save(&folder.join(MIRRORED), serde_json::to_vec(&project.refs)?)?;
        borrow_objects(folder, project)?;
        project.index.iter().try_for_each(|index| copy_index_to(index, &folder.join("index")))?;
        Ok(save(&folder.join("HEAD"), format!("ref: {branch}\n"))?)
    }

    /// Takes in what has changed outside, and says where the agent is.
    pub async fn sync(&self, project: &ProjectState) -> Result<AgentState> {
        // The agent may have deleted it.
        if !self.git_dir.join("HEAD").exists() {
            self.create_in(&self.git_dir, project)?;
            self.take_index(project).await?;
        }
        borrow_objects(&self.git_dir, project)?;
        let (mut head, branch, unfinished) =
            tokio::try_join!(self.checkout.commit("HEAD"), self.checkout.branch(), self.unfinished())?;
        let has_moved_outside = project.head != project.last_head;
        if let Some(theirs) = project.head.as_ref().filter(|_| has_moved_outside && unfinished.is_none()) {
            head = Some(self.follow(project, theirs, head).await?);
        }
        let current = branch.map(|branch| format!("refs/heads/{branch}"));
        let mut others = self.mirror(&project.refs, current.as_deref(), head.as_deref()).await?;
        if self.git_dir.join("logs/refs/stash").exists() {
            let stashes = self.git().args(["rev-list", "--walk-reflogs", "refs/stash", "--"]).line().await;
            others.extend(stashes.unwrap_or_default().lines().map(|id| ("stash".into(), id.into())));
        }
        if unfinished.is_some() && (current.is_none() || has_moved_outside) {
            others.extend(head.take().map(|id| ("unfinished".into(), id)));
        }
        Ok(AgentState { head, others, unfinished })
    }

    /// Goes to the commit that Ship or the user has made outside, and returns the commit that `HEAD` is then at.
    async fn follow(&self, project: &ProjectState, theirs: &str, ours: Option<String>) -> Result<String> {
        if let Some(ours) = ours.filter(|ours| ours != theirs && Some(ours) != project.last_head.as_ref()) {
            if self.checkout.is_in(theirs, &ours).await? {
                return Ok(ours);
            }
            // Both sides have committed. The files have the work of both, so the agent's shows as uncommitted again.
            if !self.checkout.is_in(&ours, theirs).await? {
                self.git().args(["update-ref", &format!("refs/heads/replaced-{ours:.8}"), &ours]).output().await?;
            }
        }
        self.git().args(["update-ref", "-m", "Longleash: committed outside", "HEAD", theirs]).output().await?;
        self.take_index(project).await.map(|()| theirs.into())
    }

    /// A copy of the index outside spares git from reading every file.
    async fn take_index(&self, project: &ProjectState) -> Result<()> {
        let (draft, index) = (self.git_dir.join("index.draft"), self.git_dir.join("index"));
        let _ = fs::remove_file(&draft);
        project.index.iter().try_for_each(|index| copy_index_to(index, &draft))?;
        if !draft.exists() {
            let tree = project.head.as_deref().unwrap_or("--empty");
            self.git().with_index(&draft).args(["read-tree", tree]).output().await?;
        }
        self.overlook_encrypted_files(&draft).await?;
        Ok(fs::rename(draft, index)?)
    }

    /// Has git leave the files of git-crypt alone, as it can't tell without the key whether they have changed.
    pub async fn overlook_encrypted_files(&self, index: &Path) -> Result<()> {
        let listing = self.git().with_index(index).args(["ls-files", "-z", "--", ":(attr:filter=git-crypt)"]);
        let files = listing.output().await?;
        if !files.is_empty() && self.checkout.setting("filter.git-crypt.clean").await?.is_some() {
            let marking = self.git().with_index(index).args(["update-index", "--skip-worktree", "-z", "--stdin"]);
            marking.input(files).output().await?;
        }
        Ok(())
    }

    /// Copies the project's refs, except where that would lose a commit of the agent's or move the `current` branch.
    /// Returns the agent's own branches other than that one.
    async fn mirror(&self, theirs: &Refs, current: Option<&str>, head: Option<&str>) -> Result<Vec<(String, String)>> {
        let (ours, file) = (list_refs(self.git()).await?, self.git_dir.join(MIRRORED));
        let mut mirrored: Refs = serde_json::from_slice(&fs::read(&file).unwrap_or_default()).unwrap_or_default();
        let (mut changes, mut own) = (Vec::new(), Vec::new());
        for name in
            BTreeSet::from_iter(ours.keys().chain(theirs.keys())).into_iter().filter(|it| Some(it.as_str()) != current)
        {
            let (have, want, had) = (ours.get(name), theirs.get(name), mirrored.get(name));
            let agents = have.filter(|_| have != had && have != want);
            let is_copied = match (agents, name.strip_prefix("refs/heads/")) {
                (None, _) => true,
                // What the agent has fetched stays until the project has news.
                (Some(_), None) => want.is_some() && want != had,
                (Some(id), Some(branch)) => {
                    let is_spare = match head.filter(|_| want.is_some()) {
                        Some(head) => self.checkout.is_in(id, head).await?,
                        None => false,
                    };
                    own.extend((!is_spare).then(|| (branch.to_owned(), id.clone())));
                    is_spare && want != had
                }
            };
            match want.filter(|_| is_copied) {
                Some(id) if have != want => changes.push(format!("update {name} {id}\n")),
                None if is_copied => changes.insert(0, format!("delete {name}\n")),
                _ => {}
            }
            if is_copied {
                mirrored.remove(name);
                mirrored.extend(want.map(|id| (name.clone(), id.clone())));
            }
        }
        let update = |changes: String| self.git().args(["update-ref", "--no-deref", "--stdin"]).input(changes).output();
        // A branch of the agent's may be in the way of one of them, as `fix` is of `fix/login`.
        if !changes.is_empty() && update(changes.concat()).await.is_err() {
            for change in changes {
                let _ = update(change).await;
            }
        }
        save(&file, serde_json::to_vec(&mirrored)?)?;
        Ok(own)
    }

    async fn unfinished(&self) -> Result<Option<Vec<String>>> {
        let listed = self.git().args(["ls-files", "-z", "--unmerged"]).output().await?;
        let names = records(&listed).filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
        let files = BTreeSet::from_iter(names.map(|name| String::from_utf8_lossy(name).into_owned()));
        let is_paused = OPERATIONS.iter().any(|name| self.git_dir.join(name).exists());
        Ok((is_paused || !files.is_empty()).then(|| Vec::from_iter(files)))
    }

    /// Writes the objects that the project lacks to stdout, if there are any.
    pub async fn write_pack(&self, agent: &AgentState, project: &ProjectState) -> Result<()> {
        let known = HashSet::<&String>::from_iter(project.refs.values().chain(&project.kept).chain(&project.head));
        let tips = agent.head.iter().chain(agent.others.iter().map(|(_, id)| id));
        let wanted = String::from_iter(tips.filter(|id| !known.contains(id)).map(|id| format!("{id}\n")));
        if wanted.is_empty() {
            return Ok(());
        }
        let revisions = input_file(wanted + &String::from_iter(known.iter().map(|id| format!("^{id}\n"))))?;
        let mut packing = tokio::process::Command::new("git");
        packing.env("GIT_DIR", &self.git_dir).args([
            "pack-objects",
            "--quiet",
            "--revs",
            "--stdout",
            "--delta-base-offset",
        ]);
        ensure!(packing.stdin(revisions).status().await?.success(), "The commits can't be packed");
        Ok(())
    }

    pub fn git(&self) -> Git {
        // Git compares a file that is as new as the index whenever it writes that. Nothing here stores the result.
        self.checkout.git().args(["-c", "filter.git-crypt.clean=cat"])
    }
}

/// The branches, the remotes' branches and the tags.
pub async fn list_refs(git: Git) -> Result<Refs> {
    let listing = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/tags"];
    let listed = git.args(listing).line().await?;
    Ok(listed.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.into(), id.into())).collect())
}

/// This is repeated, because the project may move or get more of its history.
fn borrow_objects(git_dir: &Path, project: &ProjectState) -> io::Result<()> {
    let shallow = git_dir.join("shallow");
    match project.shallow.is_empty() {
        true => _ = fs::remove_file(shallow),
        false => save(&shallow, &project.shallow)?,
    }
    save(&git_dir.join("objects/info/alternates"), project.objects.as_os_str().as_encoded_bytes())
}
