//! Turns run one at a time. This has what is known of one, how a prompt is accepted, and how a turn is cut short.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AgentState, Machine, Step};
use crate::agent::RunCommand;
use crate::base::limits;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Delivery, Fact, ForkPoint, Prompt, TurnOrigin, UsageLimit, stop};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// The id of its prompt, which stays in the queue until the turn starts. With an `origin` there is no such prompt.
    pub id: String,
    pub origin: Option<TurnOrigin>,
    /// Set if the agent's own terminal has taken the prompt. It is the number of the request that holds the agent back.
    pub held_at_desk: Option<u64>,
    /// Whether `turn_started` is logged. A prompt is sent in the same step.
    pub has_started: bool,
    /// The checkpoint from before the turn. It is `None` until it is taken, and an error if that failed.
    pub before: Option<Result<String, ()>>,
    /// `before` is older than the turn, so a checkpoint is also taken as soon as it has started. That becomes `first`.
    pub needs_first: bool,
    pub first: Option<String>,
    /// The ids of the waiting steers and interrupts, which join this turn or cut it short.
    pub overtaken_by: Vec<String>,
    pub joined: Vec<String>,
    pub has_refused_steer: bool,
    /// Whether the earlier conversation was sent with this prompt. If the turn fails, the next turn sends it again.
    pub is_briefed: bool,
    pub cut: Option<CutReason>,
    pub answered: bool,
    pub denied: bool,
    /// The work that the agent began has failed.
    pub has_failed: bool,
    pub usage_limit: Option<UsageLimit>,
    pub fork_point: Option<ForkPoint>,
    pub ended_at: Option<Timestamp>,
}

impl Turn {
    /// Whether this is a prompt that waits for the agent to start, or for a checkpoint.
    pub fn is_unsent(&self) -> bool {
        !self.has_started && self.origin.is_none() && self.held_at_desk.is_none()
    }
}

/// Why the agent was told to end its turn.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum CutReason {
    Person,
    Fault,
    Shutdown,
}

impl Machine {
    /// The id of the turn that runs, is ending, or has been chosen to start.
    pub fn current_turn(&self) -> Option<&str> {
        self.turn.as_ref().or(self.ending.as_ref().map(|ending| &ending.turn)).map(|turn| turn.id.as_str())
    }

    /// Whether a turn other than this one is under way or about to be. During a setup or in a terminal, no turn is
    /// chosen beforehand, so there the queue's next prompt counts.
    fn has_moved_on_from(&self, turn: &str) -> bool {
        let next = || self.queue.next().map(|prompt| prompt.prompt_id.as_str());
        self.current_turn().or_else(next).is_some_and(|current| current != turn)
    }
}

impl Step<'_> {
    pub(super) fn check_room(&self) -> Result<(), Refusal> {
        if self.session.queue.len() >= limits::QUEUE + usize::from(self.session.has_unsent_turn()) {
            let message = phrase!(
                queue_full,
                "{count} prompts already wait in this session. Let some run first.",
                count = limits::QUEUE
            );
            return Err(Code::QueueFull.because(message));
        }
        Ok(())
    }

    pub(super) fn accept(&mut self, prompt: Prompt) -> Result<(), Refusal> {
        self.check_room()?;
        self.log(Fact::Prompt(prompt.clone()));
        match (prompt.delivery, &mut self.session.turn) {
            (Delivery::Queue, _) => {}
            // An agent that is still starting gets the earlier prompt first, since the new one may refer to it.
            (delivery, Some(turn)) if delivery == Delivery::Steer || turn.is_unsent() => {
                turn.overtaken_by.push(prompt.prompt_id.clone())
            }
            (Delivery::Steer, _) => {}
            (Delivery::Interrupt, _) => self.preempt(&prompt.by),
        }
        self.session.queue.push(prompt);
        Ok(())
    }

    pub(super) fn accept_for_turn(&mut self, prompt: Prompt, turn: &str) -> Result<(), Refusal> {
        let delivery = if self.session.has_moved_on_from(turn) { Delivery::Queue } else { prompt.delivery };
        self.accept(Prompt { delivery, ..prompt })
    }

    pub(super) fn cancel_turn(&mut self, turn: &str, by: &str) -> Result<(), Refusal> {
        if self.session.has_moved_on_from(turn) {
            return Err(Code::Conflict.because(phrase!(
                cancel_came_late,
                "That turn is over, and another has begun. Nothing was cancelled."
            )));
        }
        self.cancel(by);
        Ok(())
    }

    /// The queue is held now, not when the agent gets round to stopping, so what is sent after a cancel always runs.
    pub(super) fn cancel(&mut self, by: &str) {
        self.cut(CutReason::Person, by);
        self.hold_queue(true);
    }

    /// Cuts the turn short for a steer or an interrupt, which runs next.
    pub(super) fn preempt(&mut self, by: &str) {
        let is_uncut = |turn: &Turn| turn.cut.is_none();
        self.session.was_preempted |= self.session.turn.as_ref().map_or(self.session.is_working, is_uncut);
        self.cut(CutReason::Person, by);
    }

    /// A prompt that was about to be sent is held with the others.
    pub(super) fn hold_queue(&mut self, hold: bool) {
        self.session.was_preempted &= !hold;
        self.session.turn.take_if(|turn| hold && turn.is_unsent());
        if self.session.queue.set_held(hold) {
            self.log(if hold { Fact::QueueHeld } else { Fact::QueueReleased });
        }
    }

    /// Tells the agent to end its turn, and withdraws what it asked.
    pub(super) fn cut(&mut self, why: CutReason, by: &str) {
        let was_unsent = self.session.has_unsent_turn();
        if let Some(turn) = self.session.turn.as_mut().filter(|_| was_unsent) {
            turn.cut = Some(why);
            self.end_turn(stop::CANCELLED);
        }
        self.give_work_a_turn();
        match &mut self.session.turn {
            Some(turn) if turn.cut.is_none() => {
                turn.cut = Some(why);
                self.send(RunCommand::Cancel);
            }
            // The agent may be at work that has shown no sign yet, as with a subagent in the background.
            None if !was_unsent && self.session.process == AgentState::Ready => self.send(RunCommand::Cancel),
            _ => {}
        }
        self.session.is_judged_request_cancelled = true;
        self.withdraw(|_| true, by);
    }
}
