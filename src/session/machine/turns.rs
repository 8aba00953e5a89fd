//! Prompts run one at a time: accepting them, starting them, cutting them short and ending them.

use serde::{Deserialize, Serialize};

use super::{AgentState, Effect, Machine, Step, notes};
use crate::agent::RunCommand;
use crate::base::limits;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Delivery, Fact, NoticeCode, Prompt, stop};
use crate::session::checkpoints::{self, Checkpoint};

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    /// Its content is dropped once it is sent, so that it isn't stored again with each change of the machine.
    pub prompt: Prompt,
    /// Whether the agent has been sent the prompt. Until then, the log shows the prompt in the queue.
    pub sent: bool,
    /// The checkpoint from before the turn. It is `None` until it is taken, and an error if that failed.
    before: Option<Result<String, ()>>,
    /// The ids of the waiting steers and interrupts, which cut this turn short as soon as no tool call is running.
    pub overtaken_by: Vec<String>,
    /// Whether the earlier conversation was sent with this prompt. If the turn fails, the next turn sends it again.
    is_briefed: bool,
    pub cut: Option<CutReason>,
    pub answered: bool,
    pub denied: bool,
}

/// What a checkpoint is being taken for.
#[derive(Clone, Serialize, Deserialize)]
pub enum CheckpointFor {
    /// The start of the turn of the prompt with this id. That turn may be cancelled meanwhile.
    Start(String),
    /// A turn has ended only once its changes are known, so that what the user does next is not taken for the agent's.
    End { since: String, prompt_id: String, stop_reason: String },
}

/// Why the agent was told to end its turn.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum CutReason {
    Person,
    Fault,
    Shutdown,
}

impl Step<'_> {
    pub(super) fn check_room(&self) -> Result<(), Refusal> {
        if self.session.queue.len() >= limits::QUEUE {
            let message = format!("{} prompts already wait in this session. Let some run first.", limits::QUEUE);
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
            (delivery, Some(turn)) if delivery == Delivery::Steer || !turn.sent => {
                turn.overtaken_by.push(prompt.prompt_id.clone())
            }
            (Delivery::Steer, _) => {}
            (Delivery::Interrupt, _) => self.preempt(&prompt.by),
        }
        self.session.queue.push(prompt);
        Ok(())
    }

    /// The queue is held now, not when the agent gets round to stopping, so what is sent after a cancel always runs.
    pub(super) fn cancel(&mut self, by: &str) {
        self.cut(CutReason::Person, by);
        self.hold_queue(true);
    }

    /// Cuts the turn short for a steer or an interrupt, which runs next.
    fn preempt(&mut self, by: &str) {
        self.session.was_preempted |= self.session.turn.as_ref().is_some_and(|turn| turn.cut.is_none());
        self.cut(CutReason::Person, by);
    }

    pub(super) fn hold_queue(&mut self, hold: bool) {
        self.session.was_preempted &= !hold;
        if self.session.queue.set_held(hold) {
            self.log(if hold { Fact::QueueHeld } else { Fact::QueueReleased });
        }
    }

    /// Tells the agent to end its turn, and withdraws what it asked.
    pub(super) fn cut(&mut self, why: CutReason, by: &str) {
        // Some agents go on by themselves between turns, as with a subagent in the background.
        if self.session.turn.is_none() && self.session.process == AgentState::Ready {
            self.send(RunCommand::Cancel);
        }
        if let Some(turn) = self.session.turn.as_mut().filter(|turn| turn.cut.is_none()) {
            turn.cut = Some(why);
            match turn.sent {
                true => self.send(RunCommand::Cancel),
                false => self.end_turn(stop::CANCELLED),
            }
        }
        self.session.is_judged_request_cancelled = true;
        self.withdraw(|_| true, by);
    }

    /// Takes the next step towards sending a prompt: starts the agent, asks for a checkpoint, or sends the prompt.
    pub(super) fn advance(&mut self) {
        let session = &mut *self.session;
        if session.has_agent_ended {
            return;
        }
        if session.turn.is_none()
            && !matches!(session.awaited, Some(CheckpointFor::End { .. }))
            && let Some(prompt) = session.queue.pop()
        {
            // A second steer cuts the first one's turn short too, instead of waiting for all of its work.
            let overtaken_by = session.queue.steers();
            session.turn = Some(Turn {
                prompt,
                sent: false,
                before: None,
                is_briefed: false,
                overtaken_by,
                cut: None,
                answered: false,
                denied: false,
            });
        }
        let Some(turn) = &mut session.turn else { return };
        match session.process {
            AgentState::Absent { .. } => return self.start(),
            AgentState::Starting | AgentState::Stopping => return,
            AgentState::Ready if turn.sent => {}
            AgentState::Ready if session.is_stale && session.surveying => return,
            AgentState::Ready if session.is_stale => {
                session.surveying = true;
                return self.send(RunCommand::Survey);
            }
            AgentState::Ready if turn.before.is_none() && session.awaited.is_some() => return,
            AgentState::Ready if turn.before.is_none() && session.is_in_git => {
                session.awaited = Some(CheckpointFor::Start(turn.prompt.prompt_id.clone()));
                return self.effects.push(Effect::Checkpoint { since: None });
            }
            AgentState::Ready => {
                (turn.sent, session.has_turns) = (true, true);
                (session.kept_awake, session.was_preempted) = (false, false);
                session.calls.clear();
                let (prompt, checkpoint) = (turn.prompt.clone(), turn.before.clone().and_then(Result::ok));
                (turn.prompt.text, turn.prompt.content, turn.prompt.context) = Default::default();
                // An agent would not recognise a slash command after other text, so notes wait for the next prompt.
                let has_notes = (!session.untold.is_empty() || session.briefing.is_some())
                    && !notes::is_slash_command(&prompt.text);
                turn.is_briefed = has_notes;
                let note = has_notes
                    .then(|| notes::compose(session.briefing.clone(), &std::mem::take(&mut session.untold)))
                    .flatten();
                self.log(started(&prompt, checkpoint, note.clone()));
                if prompt.resumes {
                    self.hold_queue(false);
                }
                self.send(RunCommand::Prompt(notes::attach(note, prompt)));
            }
        }
        let Machine { turn: Some(turn), queue, calls, inbox, .. } = &mut *self.session else { return };
        let Some(steer) = turn.overtaken_by.last().and_then(|id| queue.get_mut(id)) else { return };
        if !calls.any_running(inbox) {
            let by = steer.by.clone();
            turn.overtaken_by.clear();
            self.preempt(&by);
        }
    }

    /// `reason` is the agent's stop reason. It is logged only if we did not cut the turn short.
    pub(super) fn end_turn(&mut self, reason: &str) {
        let Some(turn) = self.session.turn.take() else { return };
        if !turn.sent {
            self.log(started(&turn.prompt, None, None));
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
            self.withdraw(|_| true, crate::model::event::by::AGENT);
        }
        let (prompt_id, stop_reason) = (turn.prompt.prompt_id, stop_reason.to_owned());
        match turn.before.and_then(Result::ok).filter(|_| turn.sent) {
            Some(since) => {
                self.effects.push(Effect::Checkpoint { since: Some(since.clone()) });
                self.session.awaited = Some(CheckpointFor::End { since, prompt_id, stop_reason });
            }
            None => self.log(checkpoints::turn_ended(prompt_id, stop_reason, None)),
        }
        // If the turn was cut short, whatever cut it has already decided whether to hold the queue.
        if went_wrong && turn.cut.is_none() {
            self.hold_queue(true);
        }
    }

    pub(super) fn checkpointed(&mut self, outcome: Result<Checkpoint, String>) {
        let failure = outcome.as_ref().err().map(|cause| checkpoints::failure(cause));
        match (self.session.awaited.take(), &mut self.session.turn) {
            (Some(CheckpointFor::Start(prompt_id)), Some(turn)) if turn.prompt.prompt_id == prompt_id => {
                turn.before = Some(outcome.map(|checkpoint| checkpoint.id).map_err(drop));
                self.effects.extend(failure.map(Effect::Log));
            }
            (Some(CheckpointFor::End { prompt_id, stop_reason, .. }), _) => {
                self.effects.extend(failure.map(Effect::Log));
                self.log(checkpoints::turn_ended(prompt_id, stop_reason, outcome.ok()));
            }
            _ => {}
        }
    }

    pub(super) fn explain_silence(&mut self, reason: &str, stderr: &str) {
        let Some(turn) = self.session.turn.as_ref().filter(|turn| !turn.answered && turn.cut.is_none()) else { return };
        let why = match reason {
            "refusal" => "it refused the prompt".into(),
            "max_tokens" => "it reached its limit of tokens".into(),
            "max_turn_requests" => "it reached its limit of steps for one turn".into(),
            _ if turn.denied => "it stopped after a request was denied".into(),
            _ => format!("it gave no reason but `{reason}`"),
        };
        self.log(Fact::Notice(
            NoticeCode::NoAnswer.saying(format!("The agent ended its turn with no answer: {why}.{stderr}")),
        ));
    }
}

fn started(prompt: &Prompt, checkpoint: Option<String>, note: Option<String>) -> Fact {
    Fact::TurnStarted {
        prompt_id: prompt.prompt_id.clone(),
        text: prompt.text.clone(),
        attachments: prompt.attachments.clone(),
        context: prompt.context.clone(),
        checkpoint,
        note,
        origin: None,
    }
}
