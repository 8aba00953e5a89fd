//! The prompts that have not started, exactly as the log has them.

use jiff::Timestamp;

use crate::model::event::{Delivery, Prompt};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queue {
    /// The prompts in the queue's order, each with whether it is held. A delayed prompt never is.
    waiting: Vec<(Prompt, bool)>,
}

impl Queue {
    pub fn restore(waiting: Vec<(Prompt, bool)>) -> Self {
        Self { waiting }
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn push(&mut self, prompt: Prompt) {
        self.waiting.push((prompt, false));
    }

    pub fn get(&self, id: &str) -> Option<&Prompt> {
        self.waiting.iter().map(|(prompt, _)| prompt).find(|prompt| prompt.prompt_id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Prompt> {
        self.waiting.iter_mut().map(|(prompt, _)| prompt).find(|prompt| prompt.prompt_id == id)
    }

    pub fn remove(&mut self, id: &str) -> Option<Prompt> {
        self.waiting.extract_if(.., |(prompt, _)| prompt.prompt_id == id).next().map(|(prompt, _)| prompt)
    }

    /// Moves the prompts with these ids to the front, except steers and interrupts. Returns the ids that it moved.
    pub fn reorder(&mut self, order: &[String]) -> Vec<String> {
        let place =
            |prompt: &Prompt| order.iter().position(|id| *id == prompt.prompt_id && prompt.delivery == Delivery::Queue);
        self.waiting.sort_by_cached_key(|(prompt, _)| place(prompt).unwrap_or(usize::MAX));
        self.waiting
            .iter()
            .filter(|(prompt, _)| place(prompt).is_some())
            .map(|(prompt, _)| prompt.prompt_id.clone())
            .collect()
    }

    /// The prompt that runs next.
    pub fn next(&self) -> Option<&Prompt> {
        self.free().enumerate().min_by_key(|(arrival, prompt)| prompt.rank(*arrival)).map(|(_, prompt)| prompt)
    }

    /// The ids of the steers that are free to run.
    pub fn steers(&self) -> impl Iterator<Item = String> {
        self.free().filter(|prompt| prompt.delivery == Delivery::Steer).map(|prompt| prompt.prompt_id.clone())
    }

    /// Whether a steer or an interrupt has yet to reach the agent.
    pub fn has_overtaking_prompt(&self) -> bool {
        self.free().any(|prompt| prompt.delivery != Delivery::Queue)
    }

    /// The prompts that are neither held nor delayed.
    fn free(&self) -> impl Iterator<Item = &Prompt> {
        self.waiting.iter().filter(|(prompt, held)| !held && prompt.not_before.is_none()).map(|(prompt, _)| prompt)
    }

    /// Delays a prompt, or with no time lets it run. Either way it is no longer held.
    pub fn reschedule(&mut self, id: &str, not_before: Option<Timestamp>) {
        if let Some((prompt, held)) = self.waiting.iter_mut().find(|(prompt, _)| prompt.prompt_id == id) {
            (prompt.not_before, *held) = (not_before, false);
        }
    }

    /// Holds or releases every prompt that is not delayed. Returns true if that changes anything.
    pub fn set_held(&mut self, hold: bool) -> bool {
        let undelayed = self.waiting.iter_mut().filter(|(prompt, _)| prompt.not_before.is_none());
        undelayed.fold(false, |changed, (_, held)| changed | (std::mem::replace(held, hold) != hold))
    }
}
