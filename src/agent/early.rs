//! Requests that overtake the update of their own call. OpenCode announces a command with only a stand-in for its
//! folder, and names the real one in an update that may come just after it asks.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Report;
use crate::model::update::ToolCall;

const WAIT: Duration = Duration::from_millis(500);
const MOST: usize = 100;

#[derive(Default)]
pub struct Early {
    /// The calls that have named a folder, and no command yet.
    incomplete: HashSet<String>,
    held: Vec<Report>,
    until: Option<Instant>,
}

impl Early {
    /// Gives the report back unless it should wait.
    pub fn hold(&mut self, report: Report) -> Option<Report> {
        if !self.waits(&report) || self.held.len() >= MOST {
            return Some(report);
        }
        self.held.push(report);
        self.until.get_or_insert(Instant::now() + WAIT);
        None
    }

    /// Gives the requests that waited for this update.
    pub fn learn(&mut self, news: &ToolCall) -> Vec<Report> {
        let (Some(id), input) = (news.id(), news.field("rawInput")) else { return Vec::new() };
        if input["cwd"].is_string() && input["command"].is_null() && !news.is_finished() && self.incomplete.len() < MOST
        {
            self.incomplete.insert(id.into());
        } else if !input.is_null() || news.is_finished() {
            self.incomplete.remove(id);
        }
        let (held, ready) = std::mem::take(&mut self.held).into_iter().partition(|report| self.waits(report));
        self.held = held;
        self.until.take_if(|_| self.held.is_empty());
        ready
    }

    pub fn release(&mut self) -> Vec<Report> {
        self.until = None;
        std::mem::take(&mut self.held)
    }

    pub async fn expired(&self) -> Option<()> {
        sleep_until(self.until?).await;
        Some(())
    }

    fn waits(&self, report: &Report) -> bool {
        matches!(report, Report::Asked { call, .. } if call.id().is_some_and(|id| self.incomplete.contains(id)))
    }
}
