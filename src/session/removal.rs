//! Deleting a session, and removing its worktree.

use std::path::Path;

use serde::Deserialize;
use utoipa::ToSchema;

use super::review::failed;
use super::{Request, Sessions, machine};
use crate::event::{Fact, Worktree};
use crate::refusal::{Code, Refusal};
use crate::store::Outlast;
use crate::store::sessions::{self, Place};
use crate::workspace::worktree::{self, WorktreeState};

/// What becomes of a worktree. With neither, it is removed only if that loses no work.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Keep,
    Discard,
}

impl Sessions {
    pub async fn worktree_state(&self, session: &str) -> Result<WorktreeState, Refusal> {
        worktree::state(&worktree_of(&self.place(session)?)?).await.map_err(failed)
    }

    pub async fn remove_worktree(&self, session: String, discard: bool, by: String) -> Result<(), Refusal> {
        let worktree = worktree_of(&self.place(&session)?)?;
        self.check_removal(&session, &worktree, discard).await?;
        self.at_rest(session.clone(), by.clone(), async move |all| {
            all.check_removal(&session, &worktree, discard).await?;
            worktree::remove(&worktree).await.map_err(failed)?;
            Ok(all.store.append(&session, [Fact::WorktreeRemoved { by }].into()).await?)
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
                worktree::remove(worktree).await.map_err(failed)?;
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
        let (path, ours) = (Path::new(&worktree.path), self.home.worktrees_folder().canonicalize());
        if path.exists() && !ours.is_ok_and(|ours| path.starts_with(ours)) {
            let message = format!(
                "{} belongs to another Longleash home, which this one was copied from. Keep it.",
                worktree.path
            );
            return Err(Code::Conflict.because(message));
        }
        if discard {
            return Ok(());
        }
        let unknown = |error| {
            Code::Unmerged
                .because(format!("Can't tell what {} holds: {error:#}. Keep it, or discard it.", worktree.path))
        };
        let state = worktree::state(worktree).await.map_err(unknown)?;
        if state.holds_work() {
            return Err(Code::Unmerged.because(format!(
                "The worktree {} holds work that would be lost (uncommitted files: {}; commits only on {}: {}). \
                 Merge it, keep the worktree, or discard the work.",
                worktree.path, state.uncommitted, worktree.branch, state.unmerged
            )));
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
                all.request(&session, Request::Stop { by }).await?;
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

fn worktree_of(place: &Place) -> Result<Worktree, Refusal> {
    place.worktree.clone().ok_or_else(|| Code::NotFound.because("This session has no worktree of its own."))
}

pub(super) fn being_removed() -> Refusal {
    Code::Unavailable.because("This session is being handed over or removed. Try again in a moment.")
}
