//! Forking: a new session that goes on from an earlier turn of another.

use std::path::Path;
use std::sync::Arc;

use super::creation::no_worktree;
use super::review::{failed, no_such_turn};
use super::{Request, Sessions, machine, no_such_session};
use crate::base::phrase::{Phrase, phrase};
use crate::base::random;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Fact, Fork, ForkedFrom, Leash};
use crate::store::forks;
use crate::store::sessions::{self, SessionLocation};
use crate::store::turns::{self, TurnKind, TurnSummary};
use crate::workspace::refs::{BranchName, Branches};
use crate::workspace::worktree::{self, NewWorktree};
use crate::workspace::{CheckpointRepo, topic};

pub struct ForkSetup {
    pub turn: String,
    /// By default, the fork has the agent that its parent has now.
    pub agent: Option<String>,
    /// By default, the fork has a worktree if its parent is in git.
    pub in_worktree: Option<bool>,
}

impl Sessions {
    /// Returns the new session's id, without waiting for its agent to start.
    pub async fn fork(&self, parent: String, setup: ForkSetup) -> Result<String, Refusal> {
        let turn = self.turn_to_go_back_to(&parent, &setup.turn).await?;
        if turn.running {
            return Err(Code::Conflict.because(phrase!(
                turn_still_running,
                "That turn is still running. Wait for it, or fork from an earlier one."
            )));
        }
        let (id, start) = (parent.clone(), turn.seq);
        let reading = self.store.read(move |db| {
            Ok((sessions::saved(db, &id)?.zip(sessions::get(db, &id)?), forks::after_turn(db, &id, start)?))
        });
        let (found, moment) = reading.await?;
        let (saved, shown) = found.ok_or_else(|| no_such_session(&parent))?;
        let (place, folder) = (saved.place, self.folders.state(&parent)?);
        if let Some(missing) = folder.missing {
            return Err(super::folders::gone(&parent, &missing));
        }
        let agent = setup.agent.unwrap_or_else(|| place.agent.clone());
        let nearest = Path::new(place.project()).ancestors().find(|folder| folder.is_dir());
        self.agents.check_successor(&agent, &nearest.unwrap_or(Path::new("/")).to_string_lossy()).await?;
        if place.leash == Leash::Long {
            self.check_fence(&agent).await?;
        }
        let files = match setup.in_worktree.unwrap_or(folder.git || place.worktree.is_some()) {
            true => Some(self.files_after(&turn, &place).await?),
            // The fork would not know which project it belongs to, and so escape that project's rules.
            false if place.worktree.is_some() => {
                return Err(Code::Invalid.because(phrase!(
                    fork_cant_share_worktree,
                    "A session's worktree can't be shared with a fork. Let the fork have a worktree of its own."
                )));
            }
            false => self.folders.ensure(&parent).await.map(|()| None)?,
        };
        // Another agent has other options, and a mode of the same name may mean something else there.
        let chosen = saved.chosen.into_iter().filter(|_| agent == place.agent);
        let chosen: Vec<_> = chosen.map(|(option_id, value)| Fact::OptionChosen { option_id, value }).collect();
        let (memory, fork_point) = moment.recalled_by(&agent);

        let all = self.clone();
        let creating = self.mailboxes.run_to_end(async move {
            if all.mailboxes.closing.is_cancelled() {
                return Err(machine::shutting_down());
            }
            let (id, mut cwd, mut worktree) = (random::id(), all.folders.place(&parent)?.cwd, None);
            if let Some((repo, checkpoint)) = &files {
                let folders = [place.project(), &place.cwd].map(Path::new);
                let base = match &place.worktree {
                    Some(parents) => parents.base.clone(),
                    None => Branches::of(&repo.root).await.ok().and_then(|branches| branches.current),
                };
                let branch = BranchName::Topic(topic::of(shown.title.as_deref(), &agent));
                let new = NewWorktree { home: &all.folders.worktrees, session: &id, branch, leash: place.leash };
                let added = repo.fork(checkpoint, folders, base, new).await;
                let (added, folder) = added.map_err(|error| no_worktree(Code::Conflict, place.project(), error))?;
                (worktree, cwd) = (Some(added), folder.to_string_lossy().into());
            }
            let forked = Fact::Forked(Fork {
                parent: ForkedFrom { session: parent, turn: turn.id, memory, shares_folder: worktree.is_none() },
                turn_seq: turn.seq,
                title: shown.title,
                conversation: moment.conversation,
                fork_point,
                former_cwd: moment.cwd,
                cwd: cwd.clone(),
            });
            let (adopt, started_by, holder) = Default::default();
            let created = Fact::SessionCreated {
                agent,
                cwd,
                adopt,
                worktree: worktree.clone(),
                started_by,
                holder,
                leash: place.leash,
            };
            let facts = [created, forked].into_iter().chain(chosen).collect();
            if let Err(error) = all.folders.record_with_setup(&id, facts, worktree.as_ref()).await {
                if let Some(worktree) = &worktree {
                    let _ = worktree::remove(worktree).await;
                }
                return Err(error);
            }
            all.mailboxes.post(&id, Request::Start, false).await?;
            Ok(id)
        });
        creating.await
    }

    /// Finds a turn that is still part of the session's conversation.
    pub(super) async fn turn_to_go_back_to(&self, session: &str, id: &str) -> Result<TurnSummary, Refusal> {
        self.folders.place(session)?;
        let session = session.to_owned();
        let turns = self.store.read(move |db| turns::list(db, &session)).await?;
        match turns.into_iter().find(|turn| turn.id == id).ok_or_else(|| no_such_turn(id))? {
            TurnSummary { kind: TurnKind::Undo, .. } => Err(Code::Invalid
                .because(phrase!(undo_is_no_turn, "That is an undo, not a turn of the conversation. Pick a turn."))),
            TurnSummary { abandoned: true, .. } => Err(Code::Conflict.because(phrase!(
                turn_abandoned,
                "A rewind has abandoned that turn. Pick one that is still in the conversation."
            ))),
            turn => Ok(turn),
        }
    }

    /// The checkpoint from the end of `turn`. No other may stand in for it, as its files would be of another moment.
    async fn files_after(
        &self,
        turn: &TurnSummary,
        place: &SessionLocation,
    ) -> Result<(Arc<CheckpointRepo>, String), Refusal> {
        if let Some((root, checkpoint)) = place.repository.as_ref().zip(turn.after.as_ref()) {
            let repo = self.folders.repos.of(Path::new(root));
            if repo.present([checkpoint].into_iter()).await.map_err(failed)?.contains(checkpoint) {
                return Ok((repo, checkpoint.clone()));
            }
        }
        Err(Code::Conflict.because(phrase!(
            turn_has_no_checkpoint,
            "That turn has no checkpoint, so its files can't be brought back. Pick another turn{other_way}.",
            other_way = if place.worktree.is_none() {
                phrase!(or_share_folder, ", or let the fork share this session's folder")
            } else {
                Phrase::default()
            }
        )))
    }
}
