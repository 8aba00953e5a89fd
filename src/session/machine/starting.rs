//! Starting the next turn: for a prompt, or for work that the agent has begun by itself.

use super::checkpointing::CheckpointFor;
use super::turns::Turn;
use super::{AgentState, Step, notes};
use crate::agent::RunCommand;
use crate::agent::terminal::DeskCommand;
use crate::base::random;
use crate::model::event::{Delivery, Fact, PermissionMode, Prompt, TurnOrigin};

impl Step<'_> {
    /// Does whatever can be done now. It runs after every request and input.
    pub(super) fn advance(&mut self) {
        if self.has_setup_failed() {
            self.hold_queue(true);
        }
        self.choose_turn();
        self.renew_servers();
        self.start_turn();
        if self.can_take_over() {
            self.end_turn(crate::model::event::stop::END_TURN);
            return self.advance();
        }
        self.deliver_steer();
        self.offer_next();
        self.take_due_checkpoint();
    }

    fn choose_turn(&mut self) {
        // A steer or an interrupt doesn't wait for work that began after it was sent. It takes that work over.
        if self.session.has_agent_ended || self.session.is_at_desk() || !self.session.queue.has_overtaking_prompt() {
            self.give_work_a_turn();
        }
        let session = &mut *self.session;
        if session.turn.is_none()
            && session.ending.is_none()
            && session.setup.is_none()
            && !session.is_at_desk()
            && !session.has_agent_ended
            && let Some(id) = session.queue.next().map(|prompt| prompt.prompt_id.clone())
        {
            // A second steer doesn't wait for all of the first one's work either.
            let overtaken_by = session.queue.steers().filter(|steer| *steer != id).collect();
            session.turn = Some(Turn { id, overtaken_by, ..Turn::default() });
        }
    }

    /// If the agent is at work outside any turn, that work goes ahead of a prompt that has not been sent yet.
    pub(super) fn give_work_a_turn(&mut self) {
        let session = &mut *self.session;
        if session.is_working
            && session.process == AgentState::Ready
            && session.turn.as_ref().is_none_or(Turn::is_unsent)
        {
            session.turn = Some(Turn { id: random::id(), origin: Some(TurnOrigin::Agent), ..Turn::default() });
        }
    }

    fn start_turn(&mut self) {
        let is_next = self.session.ending.is_none() && self.session.turn.as_ref().is_some_and(|it| !it.has_started);
        if !is_next || self.session.has_unsent_turn() && !self.get_agent_ready() {
            return;
        }
        let session = &mut *self.session;
        let is_at_work = session.is_working || session.is_behind();
        let Some(turn) = &mut session.turn else { return };
        // An agent that is at work may have changed a file already, and a new checkpoint would hide that.
        if let Some(latest) = session.latest.take_if(|_| is_at_work) {
            (turn.before, turn.needs_first) = (Some(Ok(latest)), true);
        } else if turn.before.is_none() && session.awaited.is_some() {
            return;
        } else if turn.before.is_none() && session.is_in_git {
            let purpose = CheckpointFor::Start(turn.id.clone());
            return self.take_checkpoint(purpose);
        }
        (turn.has_started, session.has_turns, session.kept_awake, session.latest) = (true, true, false, None);
        let checkpoint = turn.before.clone().and_then(Result::ok);
        if let Some(prompt) = session.queue.remove(&turn.id) {
            return self.send_prompt(prompt, checkpoint);
        }
        turn.first = checkpoint.clone().filter(|_| !turn.needs_first);
        let (nobodys, origin) = (Prompt::plain(turn.id.clone(), "", Delivery::Queue, ""), turn.origin);
        self.log(started(&nobodys, checkpoint, None, origin));
    }

    /// Starts the agent if there is none, or restarts a stale one. Returns whether it can be sent a prompt now.
    fn get_agent_ready(&mut self) -> bool {
        let session = &mut *self.session;
        match session.process {
            _ if session.has_agent_ended || session.steering.is_some() => {}
            AgentState::Absent { .. } => self.start(),
            AgentState::Starting | AgentState::Stopping => {}
            AgentState::Ready if session.renewal.is_surveying() && !session.is_working => {}
            AgentState::Ready if !session.is_stale || session.is_working => return true,
            AgentState::Ready if session.surveying => {}
            AgentState::Ready => {
                session.surveying = true;
                self.send(RunCommand::Survey);
            }
        }
        false
    }

    fn send_prompt(&mut self, prompt: Prompt, checkpoint: Option<String>) {
        let session = &mut *self.session;
        // A steer that takes over the agent's work must not free that work from its mode.
        let takes_over = std::mem::take(&mut session.is_working) && prompt.delivery == Delivery::Steer;
        session.mode = strict_mode(&prompt).or(session.mode.filter(|_| takes_over));
        (session.was_preempted, session.may_lag) = (false, session.is_behind());
        session.calls.clear();
        // An agent would not recognise a slash command after other text, so notes wait for the next prompt.
        let is_command = notes::is_slash_command(&prompt.text);
        let has_notes = (!session.untold.is_empty() || session.briefing.is_some() || session.leash_note.is_some())
            && !is_command
            && !session.is_behind();
        if let Some(turn) = &mut session.turn {
            turn.is_briefed = has_notes;
            // A command such as `/clear` does its work and has nothing to say, so its silence needs no explaining.
            turn.answered |= is_command;
        }
        let note =
            has_notes.then(|| notes::compose(session.briefing.clone(), &std::mem::take(&mut session.untold))).flatten();
        let note = session.leash_note.take_if(|_| has_notes).into_iter().chain(note).reduce(|note, more| note + &more);
        self.log(started(&prompt, checkpoint, note.clone(), None));
        if prompt.resumes {
            self.hold_queue(false);
        }
        if let Some(request) = self.session.turn.as_ref().and_then(|turn| turn.held_at_desk) {
            return self.send(RunCommand::Desk(DeskCommand::Proceed { request, note }));
        }
        // After going back, even a command must be told the conversation and the folder. It may ignore what follows it,
        // so the next prompt is told again.
        let prompt = match self.session.briefing.as_ref().filter(|it| !has_notes && it.folders.is_some()) {
            Some(briefing) => notes::append(notes::compose(Some(briefing.clone()), &[]), prompt),
            None => notes::attach(note, prompt),
        };
        self.send(RunCommand::Prompt(prompt));
    }
}

/// The prompt's permission mode, if it is one that tightens the policy.
pub fn strict_mode(prompt: &Prompt) -> Option<PermissionMode> {
    prompt.permission_mode.filter(|mode| matches!(mode, PermissionMode::Plan | PermissionMode::DontAsk))
}

pub fn started(prompt: &Prompt, checkpoint: Option<String>, note: Option<String>, origin: Option<TurnOrigin>) -> Fact {
    Fact::TurnStarted {
        prompt_id: prompt.prompt_id.clone(),
        text: prompt.text.clone(),
        attachments: prompt.attachments.clone(),
        context: prompt.context.clone(),
        checkpoint,
        note,
        origin,
    }
}
