//! Holds back permission requests that arrive before the update that completes their tool call. OpenCode announces a
//! command with a placeholder for its folder, and may send the real folder just after it asks for permission.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use super::RunReport;
use crate::model::update::ToolCall;

const MAX_WAIT: Duration = Duration::from_millis(500);
const MAX_TRACKED: usize = 100;

#[derive(Default)]
pub struct EarlyRequests {
    /// The calls that have named a folder, and no command yet.
    incomplete: HashSet<String>,
    held: Vec<RunReport>,
    until: Option<Instant>,
}

impl EarlyRequests {
    /// Holds the report if its call is incomplete, and otherwise returns it.
    pub fn hold(&mut self, report: RunReport) -> Option<RunReport> {
        if !self.waits(&report) || self.held.len() >= MAX_TRACKED {
            return Some(report);
        }
        self.held.push(report);
        self.until.get_or_insert(Instant::now() + MAX_WAIT);
        None
    }

    /// Takes in an update of a call, and returns the held requests whose calls are complete.
    pub fn learn(&mut self, update: &ToolCall) -> Vec<RunReport> {
        let (Some(id), input) = (update.id(), update.field("rawInput")) else { return Vec::new() };
        if input["cwd"].is_string()
            && input["command"].is_null()
            && !update.is_finished()
            && self.incomplete.len() < MAX_TRACKED
        {
            self.incomplete.insert(id.into());
        } else if !input.is_null() || update.is_finished() {
            self.incomplete.remove(id);
        }
        let (held, ready) = std::mem::take(&mut self.held).into_iter().partition(|report| self.waits(report));
        self.held = held;
        self.until.take_if(|_| self.held.is_empty());
        ready
    }

    pub fn release(&mut self) -> Vec<RunReport> {
        self.until = None;
        std::mem::take(&mut self.held)
    }

    /// When to call [`Self::release`], if any request is held.
    pub fn deadline(&self) -> Option<Instant> {
        self.until
    }

    fn waits(&self, report: &RunReport) -> bool {
        matches!(report, RunReport::Asked { call, .. } if call.id().is_some_and(|id| self.incomplete.contains(id)))
    }
}
