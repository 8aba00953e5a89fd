//! Marks each chunk of a command's output with its offset in the whole output.
//!
//! A client may fetch a call from the transcript while it is also following the chunks live. The two then overlap, and
//! only the offset tells the client which chunks it has already.

use std::collections::VecDeque;

use crate::model::update::{StreamId, Update};

/// The most calls that are counted at once. The one that has been quiet the longest is forgotten.
const MAX_CALLS: usize = 1000;

/// How many characters each call has printed so far.
#[derive(Default)]
pub struct OutputOffsets(VecDeque<(StreamId, usize)>);

impl OutputOffsets {
    pub fn mark(&mut self, update: &mut Update) {
        let Some((id @ StreamId::Output(_), text)) = update.chunk_mut() else { return };
        let known = self.0.iter().rposition(|(known, _)| *known == id).and_then(|at| self.0.remove(at));
        let end = known.map_or(0, |(_, end)| end) + text.chars().count();
        update.set_output_end(end);
        self.0.drain(..self.0.len().saturating_sub(MAX_CALLS - 1));
        self.0.push_back((id, end));
    }
}
