//! The traces of the agents that started most recently. A trace outlasts its agent, as it is most useful after a crash.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::process::{Trace, TraceLine};

const SESSIONS: usize = 64;

#[derive(Clone, Default)]
pub struct Traces(Arc<Mutex<VecDeque<(String, Trace)>>>);

impl Traces {
    /// The trace for a new run of the session to write to.
    pub(super) fn of(&self, session: &str) -> Trace {
        let mut all = self.0.lock();
        let earlier = all.iter().position(|(id, _)| id == session).and_then(|index| all.remove(index));
        let trace = earlier.map(|(_, trace)| trace).unwrap_or_default();
        all.push_front((session.to_owned(), trace.clone()));
        all.truncate(SESSIONS);
        trace
    }

    pub(super) fn forget(&self, session: &str) {
        self.0.lock().retain(|(id, _)| id != session);
    }

    pub fn lines(&self, session: &str) -> Vec<TraceLine> {
        self.0.lock().iter().find(|(id, _)| id == session).map(|(_, trace)| trace.lines()).unwrap_or_default()
    }
}
