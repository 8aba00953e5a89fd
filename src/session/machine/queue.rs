//! The prompts that wait their turn.

use jiff::Timestamp;

use crate::model::event::{Delivery, Prompt};

#[derive(Clone, Default)]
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

    pub fn put_back(&mut self, prompt: Prompt) {
        self.waiting.insert(0, (prompt, false));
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
    pub fn pop(&mut self) -> Option<Prompt> {
        let free = self.waiting.iter().enumerate().filter(|(_, it)| is_free(it));
        let (first, _) = free.min_by_key(|(arrival, (prompt, _))| prompt.rank(*arrival))?;
        Some(self.waiting.remove(first).0)
    }

    /// The ids of the steers that are free to run.
    pub fn steers(&self) -> Vec<String> {
        let steers = self.free().filter(|prompt| prompt.delivery == Delivery::Steer);
        steers.map(|prompt| prompt.prompt_id.clone()).collect()
    }

    /// The prompts that are neither held nor delayed.
    pub fn free(&self) -> impl Iterator<Item = &Prompt> {
        self.waiting.iter().filter(|it| is_free(it)).map(|(prompt, _)| prompt)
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

fn is_free((prompt, held): &(Prompt, bool)) -> bool {
    !held && prompt.not_before.is_none()
}
