//! What a steer does to the running turn: it joins it, takes over the agent's own work, or cuts the turn short.

use super::starting::strict_mode;
use super::turns::Turn;
use super::{AgentState, Machine, Step, notes};
use crate::agent::RunCommand;
use crate::base::limits;
use crate::model::event::{Delivery, Fact, Prompt};

impl Machine {
    /// The running turn and the prompts that overtake it, oldest first, unless these must wait.
    fn overtaken(&self) -> Option<(&Turn, Vec<&Prompt>)> {
        // Steers go one at a time, so that they keep their order even if the agent refuses one.
        let can_act = self.process == AgentState::Ready && !self.has_agent_ended && self.steering.is_none();
        let turn = self.turn.as_ref().filter(|turn| can_act && turn.has_started && turn.cut.is_none())?;
        let prompts: Vec<_> = turn.overtaken_by.iter().filter_map(|id| self.queue.get(id)).collect();
        (!prompts.is_empty()).then_some((turn, prompts))
    }

    /// Whether the agent's work can go on with this message. Work that is under way can't be given a stricter mode.
    fn can_go_on_with(&self, steer: &Prompt) -> bool {
        self.is_steerable && strict_mode(steer).is_none_or(|mode| self.mode == Some(mode))
    }

    /// A slash command and a note each work only at the start of a turn.
    fn can_join(&self, turn: &Turn, steer: &Prompt) -> bool {
        let is_note_owed = !self.untold.is_empty() || self.briefing.is_some() && !turn.is_briefed;
        let has_room = turn.origin.is_none() && !turn.has_refused_steer && turn.joined.len() < limits::QUEUE;
        self.can_go_on_with(steer) && has_room && !is_note_owed && !notes::is_slash_command(&steer.text)
    }
}

impl Step<'_> {
    /// Whether a turn that the agent began can end without a cancel, so that a steer runs as an ordinary prompt.
    pub(super) fn can_take_over(&self) -> bool {
        let Some((turn, steers)) = self.session.overtaken() else { return false };
        turn.origin.is_some() && !self.session.is_at_desk() && self.session.can_go_on_with(steers[0])
    }

    pub(super) fn deliver_steer(&mut self) {
        let session = &*self.session;
        let Some((turn, prompts)) = session.overtaken() else { return };
        if prompts.iter().all(|prompt| prompt.delivery == Delivery::Steer) && session.can_join(turn, prompts[0]) {
            let steer = prompts[0].clone();
            if session.is_at_desk() {
                return self.offer(steer);
            }
            self.session.steering = Some(steer.prompt_id.clone());
            self.send(RunCommand::Steer(steer));
        } else if !session.calls.any_running(&session.inbox) && !session.is_desk_in_use() {
            let by = prompts[prompts.len() - 1].by.clone();
            self.preempt(&by);
        }
    }

    /// A steer that didn't join is still in the queue, and is treated as if the agent took no steers.
    pub(super) fn steered(&mut self, id: &str, has_joined: bool) {
        let Machine { steering, turn, .. } = &mut *self.session;
        let was_awaited = steering.take_if(|steering| steering == id).is_some();
        let Some(turn) = turn.as_mut().filter(|turn| was_awaited && turn.has_started) else { return };
        if has_joined { self.join(id) } else { turn.has_refused_steer = true }
    }

    /// Moves a prompt from the queue into the running turn.
    pub(super) fn join(&mut self, id: &str) {
        if let Some(turn) = &mut self.session.turn
            && let Some(Prompt { prompt_id, text, attachments, .. }) = self.session.queue.remove(id)
        {
            turn.overtaken_by.retain(|steer| steer != id);
            turn.joined.push(prompt_id.clone());
            let turn = turn.id.clone();
            self.log(Fact::PromptJoined { prompt_id, turn, text, attachments });
        }
    }
}
