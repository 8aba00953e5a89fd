//! Shortening and lengthening a session's leash, and showing and widening its fence. `fencing` builds the fence.

pub(super) mod blocks;
pub(super) mod note;
mod record;
mod report;
mod symptoms;
mod widening;

use std::path::Path;

pub(super) use record::FenceRecord;
pub use report::{Blocked, FenceReport};
pub use widening::Widening;

use super::folders::SessionFolders;
use super::{Sessions, fencing};
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Leash, Worktree};
use crate::store::{MustSurvive, leashes, sessions};
use crate::workspace;

impl Sessions {
    /// Stops the session's agent and its jobs, because no process can enter or leave a fence.
    pub async fn set_leash(&self, session: String, leash: Leash, by: String) -> Result<(), Refusal> {
        let place = self.folders.place(&session)?;
        if place.leash == leash {
            return Ok(());
        }
        // The first check keeps a refusal from stopping the agent. The second is made when nothing can move it.
        self.check_leash_change(&session, leash)?;
        if leash == Leash::Long {
            self.check_fence(&place.agent).await?;
        }
        let (all, id, changer) = (self.clone(), session.clone(), by.clone());
        let changing = async move {
            if let (Some(worktree), Leash::Short) = (all.check_leash_change(&id, leash)?, leash) {
                unfence(&worktree).await?;
            }
            Ok(all.store.append(&id, [Fact::LeashChanged { leash, by }].into()).await?)
        };
        self.mailboxes.while_stopped(&session, changer, changing).await
    }

    /// Returns the session's worktree.
    fn check_leash_change(&self, session: &str, leash: Leash) -> Result<Option<Worktree>, Refusal> {
        self.removal.check_not_shipping(session)?;
        let worktree = self.folders.place(session)?.worktree;
        worktree.iter().try_for_each(|worktree| self.folders.check_ours(worktree))?;
        if leash == Leash::Long {
            let top = &worktree.as_ref().ok_or_else(|| no_worktree(session, Phrase::default()))?.path;
            if let Some(other) = self.store.read_inline(|db| sessions::another_in(db, session, top))? {
                let message = phrase!(
                    worktree_shared_unfenced,
                    "Session {other} works in this worktree too, with no fence. Delete it first.",
                    other
                );
                return Err(Code::Conflict.because(message));
            }
        }
        Ok(worktree)
    }

    /// Refuses if `agent` can't be fenced on this computer.
    pub(super) async fn check_fence(&self, agent: &str) -> Result<(), Refusal> {
        let proving = fencing::prove(&self.agents.launcher, self.agents.settings(agent).as_ref()).await;
        proving.map_err(|fault| {
            Code::NoFence.because(phrase!(cant_start_fenced, "Can't start on a long leash: {fault}", fault))
        })
    }

    /// The leash that a person last chose for a new session in the repository at `root`.
    pub fn remembered_leash(&self, root: &Path) -> Result<Leash, Refusal> {
        Ok(self.store.read_inline(|db| leashes::remembered(db, &root.to_string_lossy()))?)
    }

    /// This is only a default for the app, so a failure is no reason to refuse a session.
    pub(super) async fn remember_leash(&self, folder: &str, leash: Leash) {
        let is_news = |root: &_| self.remembered_leash(root).is_ok_and(|known| known != leash);
        if let Some(root) = workspace::root_of(Path::new(folder)).filter(|root| is_news(root.as_path())) {
            let saving = move |batch: &mut _| leashes::remember(batch, &root.to_string_lossy(), leash);
            let _ = self.store.write(MustSurvive::Kill, saving).await;
        }
    }
}

impl SessionFolders {
    /// An agent that starts in a fenced worktree would run the hooks and settings that the fenced agent left there.
    pub fn check_unfenced(&self, folder: &str) -> Result<(), Refusal> {
        let Ok(real) = Path::new(folder).canonicalize() else { return Ok(()) };
        match self.store.read_inline(|db| leashes::fenced_at(db, &real.to_string_lossy()))? {
            None => Ok(()),
            Some(owner) => Err(Code::Conflict.because(phrase!(
                folder_is_fenced,
                "{folder} is in the worktree of session {owner}, which is on a long leash. Fork that session, or \
                 shorten its leash first.",
                folder,
                owner = format!("{owner:.8}")
            ))),
        }
    }
}

/// Brings the last commits out of a worktree's fence, and deletes the fence's folder.
pub(super) async fn unfence(worktree: &Worktree) -> Result<(), Refusal> {
    let unfencing = workspace::fenced::unfence(worktree).await;
    unfencing.map_err(|error| {
        Code::Conflict.because(phrase!(fence_files_not_deleted, "The fence's files can't be deleted: {error}.", error))
    })
}

/// `other_fix` follows the advice to move the session.
pub(super) fn no_worktree(session: &str, other_fix: Phrase) -> Refusal {
    Code::NoWorktree.because(phrase!(
        move_to_worktree_first,
        "A long leash needs a worktree, and this session has none. Move it into one: in the app, or with `longleash \
         move {session} --worktree`.{other_fix}",
        session = format!("{session:.8}"),
        other_fix
    ))
}
