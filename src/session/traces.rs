//! The traces of the agents that ended most recently. A trace outlasts its agent, as it is most useful after a crash.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::process::{TRACE_LINES, TraceLine};

const SESSIONS: usize = 64;

#[derive(Clone, Default)]
pub struct Traces(Arc<Mutex<VecDeque<EndedRuns>>>);

struct EndedRuns {
    session: String,
    last_run: String,
    lines: Vec<TraceLine>,
}

impl Traces {
    /// The function to call with a run's trace when the run has ended.
    pub fn keeper(&self, session: &str, run: &str) -> impl FnOnce(Vec<TraceLine>) + use<> {
        let (traces, session, last_run) = (self.clone(), session.to_owned(), run.to_owned());
        move |lines| {
            let lines = traces.with(&session, &last_run, lines);
            traces.forget(&session);
            let mut all = traces.0.lock();
            all.push_front(EndedRuns { session, last_run, lines });
            all.truncate(SESSIONS);
        }
    }

    pub fn forget(&self, session: &str) {
        self.0.lock().retain(|ended| ended.session != session);
    }

    /// The lines of the session's ended runs, followed by `lines` of the run `run` unless that is one of them.
    pub fn with(&self, session: &str, run: &str, lines: Vec<TraceLine>) -> Vec<TraceLine> {
        let mut all = match self.0.lock().iter().find(|ended| ended.session == session) {
            Some(ended) if ended.last_run == run => return ended.lines.clone(),
            Some(ended) => [ended.lines.clone(), lines].concat(),
            None => lines,
        };
        all.split_off(all.len().saturating_sub(TRACE_LINES))
    }
}
