//! Deleting a session, and removing its worktree.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;

use super::folders::SessionFolders;
use super::review::failed;
use super::runs::Runs;
use super::shipping::Attempts;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Leash, Worktree};
use crate::store::MustSurvive;
use crate::store::sessions::{self, SessionLocation};
use crate::workspace::{WorktreeState, worktree};

/// What to do with a deleted session's worktree. With no choice, it is removed only if that loses no work.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Fate)]
pub enum WorktreeChoice {
    Keep,
    Discard,
}

#[derive(Clone, Copy)]
pub struct WorktreeRemoval {
    /// Removes the worktree even if it holds unmerged work.
    pub discard: bool,
    /// Also archives the session.
    pub archive: bool,
}

#[derive(Clone)]
pub struct Removal {
    pub(super) folders: SessionFolders,
    pub(super) runs: Arc<Runs>,
    pub(super) attempts: Attempts,
}

impl Removal {
    pub async fn worktree_state(&self, session: &str) -> Result<WorktreeState, Refusal> {
        let worktree = worktree_of(&self.folders.place(session)?)?;
        WorktreeState::of(&worktree).await.map_err(|error| unknown(&worktree, error))
    }

    /// Removes a session's worktree. The session then works in the project that the worktree was from.
    pub async fn remove_worktree(&self, session: String, how: WorktreeRemoval, by: String) -> Result<(), Refusal> {
        let WorktreeRemoval { discard, archive } = how;
        let worktree = worktree_of(&self.folders.place(&session)?)?;
        self.check_removal(&session, &worktree, discard).await?;
        let (all, id, remover) = (self.clone(), session.clone(), by.clone());
        let removing = async move {
            all.check_removal(&session, &worktree, discard).await?;
            worktree::remove(&worktree).await.map_err(not_removed)?;
            let moved = Fact::Moved { cwd: worktree.project, worktree: None, by: by.clone() };
            let archived = archive.then_some(Fact::Archived { archived: true });
            let facts = [Fact::WorktreeRemoved { by }, moved].into_iter().chain(archived);
            all.folders.record_move(&session, facts.collect()).await
        };
        self.folders.mailboxes.while_stopped(&id, remover, removing).await
    }

    pub async fn delete(&self, session: String, choice: Option<WorktreeChoice>, by: String) -> Result<(), Refusal> {
        self.check_not_shipping(&session)?;
        let worktree = self.folders.place(&session)?.worktree.filter(|_| choice != Some(WorktreeChoice::Keep));
        // The first check keeps a refusal from stopping the agent. The second is made when the agent can't write more.
        if let Some(worktree) = &worktree {
            self.check_removal(&session, worktree, choice.is_some()).await?;
        }
        let (all, id, remover) = (self.clone(), session.clone(), by.clone());
        let removing = async move {
            if let Some(worktree) = &worktree {
                all.check_removal(&session, worktree, choice.is_some()).await?;
                worktree::remove(worktree).await.map_err(not_removed)?;
            }
            // A worktree that is kept is an ordinary one from now on.
            if let SessionLocation { worktree: Some(kept), leash: Leash::Long, .. } = all.folders.place(&session)?
                && worktree.is_none()
                && all.folders.check_ours(&kept).is_ok()
            {
                super::leash::unfence(&kept).await?;
            }
            all.erase(session, by).await
        };
        self.folders.mailboxes.while_stopped(&id, remover, removing).await
    }

    /// Deletes everything that is kept of a stopped session.
    pub(super) async fn erase(&self, session: String, by: String) -> Result<(), Refusal> {
        if let Some(root) = self.folders.place(&session)?.repository {
            self.folders.repos.of(Path::new(&root)).hold().await.forget(&session).await.map_err(failed)?;
        }
        let deleted = self.runs.attachments(&session).delete_all();
        deleted.map_err(|error| {
            Code::Unavailable.because(phrase!(attachments_not_deleted, "Can't delete its attachments: {error}.", error))
        })?;
        self.attempts.forget(&session);
        self.runs.traces.forget(&session);
        self.runs.editor_servers.forget(&session);
        Ok(self.folders.store.write(MustSurvive::PowerCut, move |batch| sessions::delete(batch, session, by)).await?)
    }

    pub(super) fn check_not_shipping(&self, session: &str) -> Result<(), Refusal> {
        match self.attempts.is_running(session) {
            true => {
                Err(Code::Conflict
                    .because(phrase!(being_shipped, "This session is being shipped. Wait for that to end.")))
            }
            false => Ok(()),
        }
    }

    async fn check_removal(&self, session: &str, worktree: &Worktree, discard: bool) -> Result<(), Refusal> {
        self.check_not_shipping(session)?;
        if let Some(other) = self.folders.store.read_inline(|db| sessions::another_in(db, session, &worktree.path))? {
            return Err(Code::Conflict.because(phrase!(
                worktree_shared,
                "Session {other} works in that worktree too. Delete it first.",
                other
            )));
        }
        self.folders.check_ours(worktree)?;
        if discard {
            return Ok(());
        }
        let state = WorktreeState::of(worktree).await.map_err(|error| unknown(worktree, error))?;
        match state.work(&worktree.branch) {
            None => Ok(()),
            Some(work) => Err(Code::Unmerged.because(phrase!(
                work_would_be_lost,
                "The worktree {path} holds work that would be lost ({work}). Merge it, keep the worktree, or discard \
                 the work.",
                path = worktree.path,
                work
            ))),
        }
    }
}

fn unknown(worktree: &Worktree, error: anyhow::Error) -> Refusal {
    Code::Unmerged.because(phrase!(
        work_unknown,
        "Can't tell what {path} holds: {error}. Keep it, or discard it.",
        path = worktree.path,
        error
    ))
}

fn not_removed(error: anyhow::Error) -> Refusal {
    Code::Conflict.because(phrase!(
        worktree_not_removed,
        "The worktree was not removed: {error}. Delete that by hand, and try again.",
        error
    ))
}

fn worktree_of(place: &SessionLocation) -> Result<Worktree, Refusal> {
    place
        .worktree
        .clone()
        .ok_or_else(|| Code::NotFound.because(phrase!(no_own_worktree, "This session has no worktree of its own.")))
}
