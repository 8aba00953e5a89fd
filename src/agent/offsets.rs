//! Giving each chunk of a command's output its place in the whole.
//!
//! A client may fetch a call from the transcript while it is also following the chunks live. The two then overlap, and
//! only the place tells it which chunks it has already.

use std::collections::VecDeque;

use crate::model::update::{StreamId, Update};

/// The most calls that are counted at once. The one that has been quiet the longest is forgotten.
const MOST_CALLS: usize = 1000;

/// How many characters each call has printed so far.
#[derive(Default)]
pub struct Offsets(VecDeque<(StreamId, usize)>);

impl Offsets {
    pub fn mark(&mut self, update: &mut Update) {
        let Some((id @ StreamId::Output(_), text)) = update.chunk_mut() else { return };
        let known = self.0.iter().rposition(|(known, _)| *known == id).and_then(|at| self.0.remove(at));
        let end = known.map_or(0, |(_, end)| end) + text.chars().count();
        update.set_output_end(end);
        self.0.drain(..self.0.len().saturating_sub(MOST_CALLS - 1));
        self.0.push_back((id, end));
    }
}
