//! Changing the prompts that wait.

use std::sync::Arc;

use super::Step;
use crate::event::Fact;
use crate::refusal::{Code, Refusal};

#[derive(Clone, Debug)]
pub enum QueueEdit {
    Rewrite { id: String, text: Arc<str> },
    Remove { id: String },
    Reorder(Vec<String>),
}

impl Step<'_> {
    pub(super) fn edit_queue(&mut self, edit: QueueEdit) -> Result<(), Refusal> {
        // A prompt whose agent is still starting is shown in the queue, and so can be changed there.
        let mut queue = self.session.queue.clone();
        let unsent = self.session.turn.as_ref().filter(|turn| !turn.sent);
        unsent.into_iter().for_each(|turn| queue.put_back(turn.prompt.clone()));
        let gone = || Code::Conflict.because("That prompt no longer waits: it has started, or was removed.");
        let fact = match edit {
            QueueEdit::Rewrite { id, text } => {
                let prompt = queue.get_mut(&id).ok_or_else(gone)?;
                if text.trim().is_empty() && prompt.attachments.is_empty() {
                    return Err(Code::Invalid.because("The prompt would be empty. Remove it instead."));
                }
                prompt.rewrite(text.clone());
                Fact::PromptEdited { prompt_id: id, text }
            }
            QueueEdit::Remove { id } => {
                queue.remove(&id).map(|_| Fact::PromptRemoved { prompt_id: id }).ok_or_else(gone)?
            }
            QueueEdit::Reorder(order) => Fact::QueueReordered { order: queue.reorder(&order) },
        };
        self.session.turn.take_if(|turn| !turn.sent);
        self.session.queue = queue;
        self.log(fact);
        Ok(())
    }
}
