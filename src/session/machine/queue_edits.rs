//! Rewriting, removing and reordering the prompts in the queue.

use std::sync::Arc;

use jiff::Timestamp;

use super::Step;
use super::turns::Turn;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Delivery, Fact};

#[derive(Clone, Debug)]
pub enum QueueEdit {
    /// Changes what is given. A time of `Some(None)` lets the prompt run now.
    Change {
        id: String,
        text: Option<Arc<str>>,
        not_before: Option<Option<Timestamp>>,
    },
    /// Lets a delayed prompt run, unless it has been given a later time meanwhile.
    Due {
        id: String,
        now: Timestamp,
    },
    Remove {
        id: String,
    },
    Reorder(Vec<String>),
}

impl Step<'_> {
    pub(super) fn edit_queue(&mut self, edit: QueueEdit) -> Result<(), Refusal> {
        let (queue, turn) = (&mut self.session.queue, &mut self.session.turn);
        let gone = || Code::Conflict.because("That prompt no longer waits: it has started, or was removed.");
        // A prompt whose agent is still starting is shown in the queue, and so can be changed there.
        let fact = match edit {
            QueueEdit::Change { id, text, not_before } => {
                let unsent = turn.as_mut().filter(|turn| !turn.sent && turn.prompt.prompt_id == id);
                let prompt = unsent.map(|turn| &mut turn.prompt).or(queue.get_mut(&id)).ok_or_else(gone)?;
                if not_before.flatten().is_some() && prompt.delivery != Delivery::Queue {
                    return Err(Code::Invalid.because("A steer or an interrupt can't wait. Send it as a new prompt."));
                }
                if let Some(text) = text {
                    if text.trim().is_empty() && prompt.attachments.is_empty() {
                        return Err(Code::Invalid.because("The prompt would be empty. Remove it instead."));
                    }
                    prompt.rewrite(text.clone());
                    self.effects.push(super::Effect::Log(Fact::PromptEdited { prompt_id: id.clone(), text }));
                }
                let Some(not_before) = not_before else { return Ok(()) };
                let unsent = turn.take_if(|turn| !turn.sent && turn.prompt.prompt_id == id && not_before.is_some());
                unsent.into_iter().for_each(|turn| queue.put_back(turn.prompt));
                queue.reschedule(&id, not_before);
                Fact::PromptRescheduled { prompt_id: id, not_before }
            }
            QueueEdit::Due { id, now } => {
                if queue.get_mut(&id).and_then(|prompt| prompt.not_before).is_none_or(|time| time > now) {
                    return Ok(());
                }
                queue.reschedule(&id, None);
                Fact::PromptRescheduled { prompt_id: id, not_before: None }
            }
            QueueEdit::Remove { id } => {
                let unsent = turn.take_if(|turn| !turn.sent && turn.prompt.prompt_id == id);
                unsent.map(|turn| turn.prompt).or_else(|| queue.remove(&id)).ok_or_else(gone)?;
                turn.iter_mut().for_each(|turn| turn.overtaken_by.retain(|steer| *steer != id));
                Fact::PromptRemoved { prompt_id: id }
            }
            QueueEdit::Reorder(order) => {
                // A prompt that a steer is waiting to follow still goes first, or the steer would make no sense.
                let can_move = |turn: &mut Turn| {
                    !turn.sent && turn.overtaken_by.is_empty() && turn.prompt.delivery == Delivery::Queue
                };
                turn.take_if(can_move).into_iter().for_each(|turn| queue.put_back(turn.prompt));
                Fact::QueueReordered { order: queue.reorder(&order) }
            }
        };
        self.log(fact);
        // If the steer that cut a turn short is removed, the turn was in effect cancelled. The queue is then held, so
        // that it doesn't run on top of half-done work.
        if self.session.was_preempted && !self.has_overtaking_prompt() {
            self.hold_queue(true);
        }
        Ok(())
    }

    /// Whether a steer or an interrupt has yet to reach the agent.
    fn has_overtaking_prompt(&self) -> bool {
        let unsent = self.session.turn.iter().filter(|turn| !turn.sent).map(|turn| &turn.prompt);
        unsent.chain(self.session.queue.free()).any(|prompt| prompt.delivery != Delivery::Queue)
    }
}
