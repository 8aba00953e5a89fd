//! Deleting a session, and removing its worktree.

use std::path::Path;

use serde::Deserialize;
use utoipa::ToSchema;

use super::review::failed;
use super::{Request, Sessions, machine};
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Worktree};
use crate::store::Outlast;
use crate::store::sessions::{self, Place};
use crate::workspace::{WorktreeState, worktree};

/// What becomes of a worktree. With neither, it is removed only if that loses no work.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Keep,
    Discard,
}

impl Sessions {
    pub async fn worktree_state(&self, session: &str) -> Result<WorktreeState, Refusal> {
        let worktree = worktree_of(&self.place(session)?)?;
        WorktreeState::of(&worktree).await.map_err(|error| unknown(&worktree, error))
    }

    /// The session goes on in its project.
    pub async fn remove_worktree(&self, session: String, discard: bool, by: String) -> Result<(), Refusal> {
        let worktree = worktree_of(&self.place(&session)?)?;
        self.check_removal(&session, &worktree, discard).await?;
        self.at_rest(session.clone(), by.clone(), async move |all| {
            all.check_removal(&session, &worktree, discard).await?;
            worktree::remove(&worktree).await.map_err(not_removed)?;
            let moved = Fact::Moved { cwd: worktree.project, worktree: None, by: by.clone() };
            all.record_move(&session, [Fact::WorktreeRemoved { by }, moved].into()).await
        })
        .await
    }

    pub async fn delete(&self, session: String, fate: Option<Fate>, by: String) -> Result<(), Refusal> {
        let worktree = self.place(&session)?.worktree.filter(|_| fate != Some(Fate::Keep));
        // Once now, so that a refusal stops no agent, and once when the agent can do no more.
        if let Some(worktree) = &worktree {
            self.check_removal(&session, worktree, fate.is_some()).await?;
        }
        self.at_rest(session.clone(), by.clone(), async move |all| {
            if let Some(worktree) = &worktree {
                all.check_removal(&session, worktree, fate.is_some()).await?;
                worktree::remove(worktree).await.map_err(not_removed)?;
            }
            all.erase(session, by).await
        })
        .await
    }

    /// For a session that is [at rest](Self::at_rest).
    pub(super) async fn erase(&self, session: String, by: String) -> Result<(), Refusal> {
        if let Some(root) = self.place(&session)?.repository {
            self.vaults.of(Path::new(&root)).hold().await.forget(&session).await.map_err(failed)?;
        }
        let deleted = self.attachments(&session).delete_all();
        deleted.map_err(|error| Code::Unavailable.because(format!("Can't delete its attachments: {error}.")))?;
        self.traces.forget(&session);
        self.servers.lock().remove(&session);
        Ok(self.store.write(Outlast::PowerCut, move |batch| sessions::delete(batch, session, by)).await?)
    }

    async fn check_removal(&self, session: &str, worktree: &Worktree, discard: bool) -> Result<(), Refusal> {
        if let Some(other) = self.store.glance(|db| sessions::another_in(db, session, &worktree.path))? {
            return Err(Code::Conflict.because(format!("Session {other} works in that worktree too. Delete it first.")));
        }
        self.check_ours(worktree)?;
        if discard {
            return Ok(());
        }
        let state = WorktreeState::of(worktree).await.map_err(|error| unknown(worktree, error))?;
        match state.work(&worktree.branch) {
            None => Ok(()),
            Some(work) => Err(Code::Unmerged.because(format!(
                "The worktree {} holds work that would be lost ({work}). Merge it, keep the worktree, or discard the work.",
                worktree.path
            ))),
        }
    }

    pub(super) fn check_ours(&self, worktree: &Worktree) -> Result<(), Refusal> {
        let (path, ours) = (Path::new(&worktree.path), self.home.worktrees_folder().canonicalize());
        if path.exists() && !ours.is_ok_and(|ours| path.starts_with(ours)) {
            let message = format!(
                "{} belongs to another Longleash home, which this one was copied from. Keep it.",
                worktree.path
            );
            return Err(Code::Conflict.because(message));
        }
        Ok(())
    }

    /// Stops the session, and does `work` while nothing can wake it. A client that hangs up doesn't cut that short.
    pub(super) async fn at_rest<Work: Future<Output = Result<(), Refusal>> + Send>(
        &self,
        session: String,
        by: String,
        work: impl FnOnce(Self) -> Work + Send + 'static,
    ) -> Result<(), Refusal> {
        if !self.resting.lock().insert(session.clone()) {
            return Err(being_removed());
        }
        let all = self.clone();
        let working = self.owners.spawn(async move {
            let outcome = async {
                all.post(&session, Request::Stop { by }, false).await?;
                let mailbox = all.mailboxes.lock().get(&session).cloned();
                if let Some(mailbox) = mailbox {
                    mailbox.closed().await;
                }
                work(all.clone()).await
            };
            let outcome = outcome.await;
            all.resting.lock().remove(&session);
            outcome
        });
        working.await.unwrap_or_else(|_| Err(machine::shutting_down()))
    }
}

fn unknown(worktree: &Worktree, error: anyhow::Error) -> Refusal {
    Code::Unmerged.because(format!("Can't tell what {} holds: {error:#}. Keep it, or discard it.", worktree.path))
}

fn not_removed(error: anyhow::Error) -> Refusal {
    Code::Conflict.because(format!("The worktree was not removed: {error:#}. Delete that by hand, and try again."))
}

fn worktree_of(place: &Place) -> Result<Worktree, Refusal> {
    place.worktree.clone().ok_or_else(|| Code::NotFound.because("This session has no worktree of its own."))
}

pub(super) fn being_removed() -> Refusal {
    Code::Unavailable.because("This session is being moved, handed over or removed. Try again in a moment.")
}
