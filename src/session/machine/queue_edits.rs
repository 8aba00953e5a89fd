//! Rewriting, delaying, removing and reordering the prompts in the queue.

use std::sync::Arc;

use jiff::Timestamp;

use super::turns::Turn;
use super::{Machine, Step};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::model::event::{Delivery, Fact, Prompt};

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
        match edit {
            QueueEdit::Change { id, text, not_before } => {
                let prompt = self.editable(&id)?;
                if not_before.flatten().is_some() && prompt.delivery != Delivery::Queue {
                    return Err(Code::Invalid.because(phrase!(
                        steer_cant_wait,
                        "A steer or an interrupt can't wait. Send it as a new prompt."
                    )));
                }
                if let Some(text) = text {
                    if text.trim().is_empty() && prompt.attachments.is_empty() {
                        return Err(Code::Invalid
                            .because(phrase!(edit_is_empty, "The prompt would be empty. Remove it instead.")));
                    }
                    prompt.rewrite(text.clone());
                    self.log(Fact::PromptEdited { prompt_id: id.clone(), text });
                }
                if let Some(not_before) = not_before {
                    self.reschedule(id, not_before);
                }
            }
            QueueEdit::Due { id, now } => {
                if self.session.queue.get(&id).and_then(|prompt| prompt.not_before).is_some_and(|time| time <= now) {
                    self.reschedule(id, None);
                }
            }
            QueueEdit::Remove { id } => {
                self.editable(&id)?;
                let Machine { queue, turn, .. } = &mut *self.session;
                queue.remove(&id);
                turn.take_if(|turn| turn.id == id);
                turn.iter_mut().for_each(|turn| turn.overtaken_by.retain(|steer| *steer != id));
                self.log(Fact::PromptRemoved { prompt_id: id });
            }
            QueueEdit::Reorder(order) => {
                let Machine { queue, turn, .. } = &mut *self.session;
                // A prompt that a steer is waiting to follow still goes first, or the steer would make no sense.
                let is_ordinary = |turn: &Turn| queue.get(&turn.id).is_some_and(|it| it.delivery == Delivery::Queue);
                turn.take_if(|turn| turn.is_unsent() && is_ordinary(turn) && turn.overtaken_by.is_empty());
                let order = queue.reorder(&order);
                self.log(Fact::QueueReordered { order });
            }
        }
        // If the steer that cut a turn short is removed, the turn was in effect cancelled. The queue is then held, so
        // that it doesn't run on top of half-done work.
        if self.session.was_preempted && !self.session.queue.has_overtaking_prompt() {
            self.hold_queue(true);
        }
        Ok(())
    }

    fn editable(&mut self, id: &str) -> Result<&mut Prompt, Refusal> {
        if self.session.steering.as_deref() == Some(id) {
            return Err(Code::Conflict
                .because(phrase!(steer_under_way, "That steer is already on its way to the agent. Send another.")));
        }
        if self.session.has_given_to_desk(id) {
            return Err(Code::Conflict.because(phrase!(
                prompt_under_way,
                "That prompt is already on its way to the terminal. Send another."
            )));
        }
        let gone = || {
            Code::Conflict
                .because(phrase!(prompt_not_waiting, "That prompt no longer waits: it has started, or was removed."))
        };
        self.session.queue.get_mut(id).ok_or_else(gone)
    }

    fn reschedule(&mut self, prompt_id: String, not_before: Option<Timestamp>) {
        self.session.turn.take_if(|turn| turn.id == prompt_id && not_before.is_some());
        self.session.queue.reschedule(&prompt_id, not_before);
        self.log(Fact::PromptRescheduled { prompt_id, not_before });
    }
}
