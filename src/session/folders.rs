//! Keeping a session in a folder that exists: its worktree may be deleted, and its project may move.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::agents::{Agents, existing_folder};
use super::mailboxes::Mailboxes;
use super::{leash, no_such_session};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Leash, Worktree, by};
use crate::store::Store;
use crate::store::sessions::{self, SessionLocation};
use crate::workspace::worktree::{self, Recreated};
use crate::workspace::{self, CheckpointRepos};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FolderState {
    /// The folder that is gone. The session takes no prompt until it is pointed at a new place.
    #[schema(required)]
    pub missing: Option<String>,
    /// Whether its turns get checkpoints, and so can be undone.
    pub git: bool,
}

#[derive(Clone)]
pub struct SessionFolders {
    pub(super) store: Store,
    pub(super) repos: Arc<CheckpointRepos>,
    pub(super) mailboxes: Mailboxes,
    /// The folder that holds the worktrees of this Longleash home.
    pub(super) worktrees: PathBuf,
}

impl SessionFolders {
    pub fn place(&self, session: &str) -> Result<SessionLocation, Refusal> {
        self.store.read_inline(|db| sessions::place(db, session))?.ok_or_else(|| no_such_session(session))
    }

    pub fn state(&self, session: &str) -> Result<FolderState, Refusal> {
        let place = self.place(session)?;
        Ok(block_in_place(|| FolderState {
            missing: missing(&place).map(Into::into),
            git: workspace::root_of(Path::new(place.project())).is_some(),
        }))
    }

    /// Runs before an agent is put to work. A session on a long leash never goes on in the project's own folder.
    pub(super) async fn ensure(&self, session: &str) -> Result<(), Refusal> {
        match self.mend(session).await? {
            SessionLocation { leash: Leash::Long, worktree: None, .. } => Err(leash::no_worktree(
                session,
                phrase!(
                    or_shorten_leash,
                    " Or let it work in the project with no fence: `longleash leash {session} short`.",
                    session = format!("{session:.8}")
                ),
            )),
            // Its project may be another session's worktree. Most folders are none, and are spared the query.
            SessionLocation { worktree: None, cwd, .. } if cwd.contains("/worktrees/") => self.check_unfenced(&cwd),
            _ => Ok(()),
        }
    }

    /// Makes a deleted worktree again, and refuses if the project is gone. Returns where the session is afterwards.
    pub(super) async fn mend(&self, session: &str) -> Result<SessionLocation, Refusal> {
        let place = self.place(session)?;
        if let Some(folder) = missing(&place) {
            return Err(gone(session, folder));
        }
        let Some(worktree) = place.worktree.clone().filter(|_| !is_usable(&place)) else { return Ok(place) };
        let (all, id) = (self.clone(), session.to_owned());
        let mending = async move {
            all.check_ours(&worktree)?;
            // Another prompt may have mended it meanwhile.
            if is_usable(&all.place(&id)?) {
                return Ok(());
            }
            let moved = |cwd: &str, worktree| Fact::Moved { cwd: cwd.into(), worktree, by: by::DAEMON.into() };
            if Path::new(&worktree.path).join(".git").exists() {
                // Only the folder inside it has gone, perhaps as part of the work.
                return all.record_move(&id, [moved(&worktree.path, Some(worktree.clone()))].into()).await;
            }
            let remade = worktree::make_again(&worktree, Path::new(&place.cwd)).await.map_err(|error| {
                Code::Conflict.because(phrase!(
                    worktree_gone,
                    "The worktree {path} is gone, and can't be made again: {error}. Mend that, or remove the worktree \
                     to go on in the project.",
                    path = worktree.path,
                    error
                ))
            })?;
            let fact = match remade {
                Recreated::On(head) => Fact::WorktreeRestored { head: Some(head) },
                Recreated::Anew => Fact::WorktreeRestored { head: None },
                Recreated::InProject => return all.record_move(&id, [moved(&worktree.project, None)].into()).await,
            };
            all.record_with_setup(&id, vec![fact], Some(&worktree)).await
        };
        // A running agent still has the deleted folder as its working directory, so it must start again.
        self.mailboxes.while_stopped(session, by::DAEMON.into(), mending).await?;
        self.place(session)
    }

    /// Points a session at `path`. If it has a worktree, `path` is the new place of the worktree's project.
    pub async fn relocate(&self, agents: &Agents, session: String, path: String, by: String) -> Result<(), Refusal> {
        let place = self.place(&session)?;
        self.check_unfenced(&path)?;
        let (cwd, worktree) = match place.worktree {
            Some(worktree) => {
                let project = existing_folder(&path)?.to_string_lossy().into_owned();
                let worktree = Worktree { project, ..worktree };
                self.check_ours(&worktree)?;
                worktree::repair(&worktree).await.map_err(|error| {
                    Code::Invalid.because(phrase!(
                        not_its_project,
                        "{path} is not the project of this session's worktree: {error}.",
                        path,
                        error
                    ))
                })?;
                (place.cwd, Some(worktree))
            }
            None => (agents.folder(&place.agent, &path, None).await?, None),
        };
        let (all, id, moved) = (self.clone(), session.clone(), Fact::Moved { cwd, worktree, by: by.clone() });
        self.mailboxes.while_stopped(&session, by, async move { all.record_move(&id, [moved].into()).await }).await
    }

    /// Refuses to change a worktree that another Longleash home made.
    pub(super) fn check_ours(&self, worktree: &Worktree) -> Result<(), Refusal> {
        let (path, ours) = (Path::new(&worktree.path), self.worktrees.canonicalize());
        if path.exists() && !ours.is_ok_and(|ours| path.starts_with(ours)) {
            let message = phrase!(
                worktree_of_other_home,
                "{path} belongs to another Longleash home, which this one was copied from. Keep it.",
                path = worktree.path
            );
            return Err(Code::Conflict.because(message));
        }
        Ok(())
    }

    /// The session must be [stopped](Mailboxes::while_stopped).
    pub(super) async fn record_move(&self, session: &str, facts: Arc<[Fact]>) -> Result<(), Refusal> {
        self.store.append(session, facts).await?;
        self.bring_checkpoints(session).await;
        Ok(())
    }

    /// If a session's checkpoints can't follow it now, they stay where they are, and the next turn tries again.
    pub(super) async fn bring_checkpoints(&self, session: &str) {
        let _ = super::checkpoints::repo_of(&self.store, &self.repos, session, true).await;
    }
}

/// A folder in the worktree's place that has no `.git` is just an empty folder to the agent.
fn is_usable(place: &SessionLocation) -> bool {
    Path::new(&place.cwd).is_dir() && place.worktree.as_ref().is_none_or(|it| Path::new(&it.path).join(".git").exists())
}

/// The session's project folder, if it is gone. A missing worktree doesn't count, because it can be made again.
fn missing(place: &SessionLocation) -> Option<&str> {
    let is_there = match &place.worktree {
        Some(worktree) => worktree::repository_of(worktree).is_some(),
        None => Path::new(&place.cwd).is_dir(),
    };
    (!is_there).then_some(place.project())
}

pub(super) fn gone(session: &str, folder: &str) -> Refusal {
    Code::FolderMissing.because(phrase!(
        folder_gone,
        "The folder {folder} is gone. If it has moved, point this session at its new place: in the app, or with \
         `longleash move {session} FOLDER`.",
        folder,
        session = &session[..session.len().min(8)]
    ))
}
