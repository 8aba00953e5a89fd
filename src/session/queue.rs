//! The prompts that wait their turn.

use crate::event::{Delivery, Prompt};

#[derive(Clone, Default)]
pub struct Queue {
    /// In the order of their arrival, each with whether it is held.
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

    /// The prompt that runs next.
    pub fn pop(&mut self) -> Option<Prompt> {
        let free = self.waiting.iter().enumerate().filter(|(_, (_, held))| !held);
        let (first, _) = free.min_by_key(|(arrival, (prompt, _))| prompt.delivery.rank(*arrival))?;
        Some(self.waiting.remove(first).0)
    }

    /// Who sent a steer that has yet to run.
    pub fn steered_by(&self) -> Option<String> {
        let steer = self.waiting.iter().find(|(prompt, held)| !held && prompt.delivery == Delivery::Steer);
        steer.map(|(prompt, _)| prompt.by.clone())
    }

    /// Holds or releases them all. True if that changes anything.
    pub fn set_held(&mut self, hold: bool) -> bool {
        let changed = self.waiting.iter().any(|(_, held)| *held != hold);
        self.waiting.iter_mut().for_each(|(_, held)| *held = hold);
        changed
    }
}
