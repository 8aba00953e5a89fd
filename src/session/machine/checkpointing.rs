//! The checkpoints around a turn. Only one is taken at a time.

use serde::{Deserialize, Serialize};

use super::{Effect, Machine, Step};
use crate::base::phrase::Phrase;
use crate::session::checkpoints::{self, Checkpoint};

/// What a checkpoint is being taken for.
#[derive(Clone, Serialize, Deserialize)]
pub enum CheckpointFor {
    /// The start of the turn with this id. That turn may be cancelled or end meanwhile.
    Start(String),
    /// The end of the turn that is ending.
    End,
    /// The files as they are when a terminal opens.
    Baseline,
}

impl Step<'_> {
    pub(super) fn take_checkpoint(&mut self, purpose: CheckpointFor) {
        let ending = self.session.ending.as_ref().filter(|_| matches!(purpose, CheckpointFor::End));
        self.effects.push(Effect::Checkpoint { since: ending.and_then(|ending| ending.turn.before.clone()?.ok()) });
        self.session.awaited = Some(purpose);
    }

    pub(super) fn take_due_checkpoint(&mut self) {
        match &*self.session {
            Machine { awaited: Some(_), .. } => {}
            Machine { ending: Some(_), .. } => self.take_checkpoint(CheckpointFor::End),
            Machine { turn: Some(turn), .. } if turn.needs_first => {
                self.take_checkpoint(CheckpointFor::Start(turn.id.clone()))
            }
            _ => {}
        }
    }

    pub(super) fn checkpointed(&mut self, outcome: Result<Checkpoint, Phrase>) {
        let failure = outcome.as_ref().err().map(|cause| Effect::Log(checkpoints::failure(cause)));
        let (Machine { awaited, turn, ending, latest, .. }, checkpoint) = (&mut *self.session, outcome.ok());
        let id = checkpoint.as_ref().map(|checkpoint| checkpoint.id.clone());
        match awaited.take() {
            Some(CheckpointFor::Start(its)) => {
                match turn.iter_mut().chain(ending.as_mut().map(|it| &mut it.turn)).find(|turn| turn.id == its) {
                    // Without its first checkpoint a turn can still be undone, with more caution.
                    Some(turn) if turn.has_started => (turn.first, turn.needs_first) = (id, false),
                    Some(turn) => {
                        turn.before = Some(id.ok_or(()));
                        self.effects.extend(failure);
                    }
                    None => {}
                }
            }
            Some(CheckpointFor::End) => {
                let Some(ending) = ending.take() else { return };
                *latest = id;
                self.effects.extend(failure);
                self.log_end(ending, checkpoint);
            }
            Some(CheckpointFor::Baseline) => *latest = id,
            None => {}
        }
    }
}
