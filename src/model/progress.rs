//! Follows one prompt through its session's events, for any client that waits for the answer.

use crate::base::text::word;
use crate::model::event::{Fact, Notice, Prompt, stop};

#[derive(Clone)]
pub struct PromptProgress {
    pub prompt: String,
    stage: PromptStage,
    /// The id of the turn that the prompt joined, if it is a steer that got no turn of its own.
    joined: Option<String>,
    /// The latest notice, which explains the failure if the turn fails.
    notice: Option<Notice>,
}

#[derive(Clone, Copy, PartialEq)]
enum PromptStage {
    Unseen,
    /// It waits for its time, and is not held with the rest of the queue.
    Delayed,
    Queued,
    Running,
}

#[derive(Clone)]
pub enum PromptOutcome {
    /// The turn ended with one of ACP's stop reasons.
    Ended { stop_reason: String },
    /// `name` is a notice's code, `error`, `usage_limit`, `interrupted`, `held` or `removed`.
    Failed { name: String, message: String },
}

impl PromptProgress {
    pub fn of(prompt: String) -> Self {
        Self { prompt, stage: PromptStage::Unseen, joined: None, notice: None }
    }

    /// Follows a prompt whose `prompt` event the caller has already read.
    pub fn queued(prompt: String) -> Self {
        Self { stage: PromptStage::Queued, ..Self::of(prompt) }
    }

    pub fn is_running(&self) -> bool {
        self.stage == PromptStage::Running
    }

    /// The id of the turn that answers the prompt: its own, or the one that it joined.
    pub fn turn(&self) -> &str {
        self.joined.as_ref().unwrap_or(&self.prompt)
    }

    /// Takes the session's next event, and returns the outcome if that event decides it.
    pub fn follow(&mut self, fact: &Fact) -> Option<PromptOutcome> {
        let failed =
            |name: &str, message: &str| Some(PromptOutcome::Failed { name: name.into(), message: message.into() });
        match fact {
            Fact::Prompt(Prompt { prompt_id, not_before, .. }) | Fact::PromptRescheduled { prompt_id, not_before }
                if *prompt_id == self.prompt =>
            {
                self.stage = if not_before.is_some() { PromptStage::Delayed } else { PromptStage::Queued }
            }
            Fact::TurnStarted { prompt_id, .. } if *prompt_id == self.prompt => self.stage = PromptStage::Running,
            Fact::PromptJoined { prompt_id, turn, .. } if *prompt_id == self.prompt => {
                (self.stage, self.joined) = (PromptStage::Running, Some(turn.clone()));
            }
            Fact::Notice(notice) => self.notice = Some(notice.clone()),
            Fact::QueueHeld if self.stage == PromptStage::Queued => {
                return failed(
                    "held",
                    "The prompt did not run, as the turn before it was cut short, the worktree's setup failed or the \
                     daemon stopped. It waits in the session's queue, where the app can release or remove it.",
                );
            }
            Fact::PromptRemoved { prompt_id } if *prompt_id == self.prompt => {
                return failed("removed", "The prompt was removed from the queue before it ran.");
            }
            Fact::TurnEnded { prompt_id, stop_reason, usage_limit, .. } if prompt_id == self.turn() => {
                return match (stop_reason.as_str(), self.notice.take()) {
                    (stop::INTERRUPTED, _) => failed(
                        stop::INTERRUPTED,
                        "The daemon stopped or the terminal closed in mid-turn. Send a prompt to go on.",
                    ),
                    (stop::ERROR, Some(notice)) => failed(&word(notice.code), &notice.message),
                    (stop::ERROR, None) => failed(stop::ERROR, "The agent failed."),
                    _ if usage_limit.is_some() => failed("usage_limit", "The agent stopped at a usage limit."),
                    _ => Some(PromptOutcome::Ended { stop_reason: stop_reason.clone() }),
                };
            }
            Fact::TurnEnded { .. } => self.notice = None,
            _ => {}
        }
        None
    }
}
