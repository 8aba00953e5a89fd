//! Ending a turn, and saying why it ended.

use serde::{Deserialize, Serialize};

use super::Step;
use super::starting::started;
use super::turns::{CutReason, Turn};
use crate::base::phrase::phrase;
use crate::model::event::{CancelCause, Fact, NoticeCode, by, stop};
use crate::session::checkpoints::Checkpoint;

/// A turn that the agent is done with. It has ended only once its changes are known, so that what the user does next is
/// not taken for the agent's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    pub turn: Turn,
    stop_reason: String,
}

impl Step<'_> {
    /// `reason` is the agent's stop reason. It is logged only if we did not cut the turn short.
    pub(super) fn end_turn(&mut self, reason: &str) {
        let Some(mut turn) = self.session.turn.take() else { return };
        if !turn.has_started {
            let Some(prompt) = self.session.queue.remove(&turn.id) else { return };
            self.log(started(&prompt, None, None, None));
            turn.before = None;
        }
        let stop_reason = match turn.cut {
            Some(CutReason::Person) => stop::CANCELLED,
            Some(CutReason::Fault) => stop::ERROR,
            Some(CutReason::Shutdown) => stop::INTERRUPTED,
            None => reason,
        };
        self.session.briefing.take_if(|_| turn.is_briefed && stop_reason != stop::ERROR);
        let went_wrong = [stop::CANCELLED, stop::ERROR].contains(&stop_reason);
        if went_wrong {
            self.withdraw_because(|_| true, CancelCause::TurnEnded, by::AGENT);
        }
        // If the turn was cut short, whatever cut it has already decided whether to hold the queue.
        turn.usage_limit.take_if(|_| turn.cut.is_some());
        let stopped_early = turn.cut.is_none() && (went_wrong || turn.usage_limit.is_some());
        // Some agents give up their turn at a denial, and its reason must still reach them.
        let gave_way = stop_reason == stop::CANCELLED && turn.usage_limit.is_none() && self.session.steering.is_some();
        let ending = Ending { turn, stop_reason: stop_reason.into() };
        match ending.turn.before {
            Some(Ok(_)) => self.session.ending = Some(ending),
            _ => self.log_end(ending, None),
        }
        if stopped_early && gave_way {
            self.session.was_preempted = true;
        } else if stopped_early {
            self.hold_queue(true);
        }
    }

    pub(super) fn log_end(&mut self, Ending { turn, stop_reason }: Ending, after: Option<Checkpoint>) {
        let Turn { id: prompt_id, first: first_checkpoint, joined, usage_limit, fork_point, ended_at, .. } = turn;
        let (checkpoint, changes) = after.map_or((None, None), |after| (Some(after.id), after.changes));
        let ended_at = ended_at.filter(|_| self.session.may_lag);
        self.log(Fact::TurnEnded {
            prompt_id,
            stop_reason,
            checkpoint,
            first_checkpoint,
            changes,
            ended_at,
            joined,
            usage_limit,
            fork_point,
        });
    }

    pub(super) fn explain_silence(&mut self, reason: &str, stderr: &str) {
        let is_unexplained = |turn: &&Turn| !turn.answered && turn.cut.is_none() && turn.usage_limit.is_none();
        // Many of a terminal's own commands have no answer, and whoever sits there has seen why.
        let turn = self.session.turn.as_ref().filter(|turn| turn.held_at_desk.is_none());
        let Some(turn) = turn.filter(is_unexplained) else { return };
        let why = match reason {
            "refusal" => phrase!(refused_prompt, "it refused the prompt"),
            "max_tokens" => phrase!(reached_token_limit, "it reached its limit of tokens"),
            "max_turn_requests" => phrase!(reached_step_limit, "it reached its limit of steps for one turn"),
            _ if turn.denied => phrase!(stopped_after_denial, "it stopped after a request was denied"),
            _ => phrase!(gave_only_reason, "it gave no reason but `{reason}`", reason),
        };
        self.log(Fact::Notice(NoticeCode::NoAnswer.saying(phrase!(
            no_answer,
            "The agent ended its turn with no answer: {why}.{stderr}",
            why,
            stderr = crate::process::StderrTail::quote(stderr)
        ))));
    }
}
