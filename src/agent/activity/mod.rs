//! Tells whether an agent is at work while no prompt is open. ACP doesn't say, so it is inferred from what the agent
//! sends: a new tool call, a request or a sustained stream of text begins work, and silence ends it. Where an agent says
//! that it is busy, its word takes the place of the silence.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::RunReport;
use crate::model::update::Update;

/// Text is work once it has come for this long, in at least `SUSTAINED_CHUNKS` chunks. Until then each chunk is held
/// back for this long, so that the work has its first words.
const SUSTAINED: Duration = Duration::from_millis(500);
const SUSTAINED_CHUNKS: usize = 3;
/// The silence that ends work whose calls have all finished.
const QUIET: Duration = Duration::from_secs(3);
const QUIET_AFTER_CANCEL: Duration = Duration::from_millis(500);
/// The silence after which an unfinished call is taken to be forgotten.
const ABANDONED: Duration = Duration::from_secs(600);
const MAX_CALLS: usize = 1000;

#[derive(Default)]
pub struct Activity {
    work: Option<Work>,
    /// Until the first prompt, updates may still be the replay of a loaded session.
    was_prompted: bool,
    is_busy: bool,
    /// The agent has been busy ever since a cancel, so it is only winding down.
    is_stopping: bool,
    /// The calls that have been announced, of which a late update begins no work.
    seen: HashSet<String>,
    stream: Option<Stream>,
    held: Vec<RunReport>,
}

struct Work {
    open_calls: HashSet<String>,
    /// The unanswered requests, each with the id of its call.
    requests: HashMap<Value, Value>,
    last_heard: Instant,
    is_cancelled: bool,
}

/// Text that is not yet known to be work.
struct Stream {
    began: Instant,
    last_heard: Instant,
    chunks: usize,
}

impl Activity {
    pub fn is_working(&self) -> bool {
        self.work.is_some()
    }

    /// Whether the agent says that it is busy, and has not been told to stop.
    pub fn is_busy(&self) -> bool {
        self.is_busy && !self.is_stopping
    }

    /// Takes in the agent's word on whether it is busy, and returns the report that ends its work if it no longer is.
    pub fn set_busy(&mut self, is_busy: bool) -> Vec<RunReport> {
        let was_busy = std::mem::replace(&mut self.is_busy, is_busy);
        self.is_stopping &= is_busy;
        let Some(work) = self.work.as_mut().filter(|_| was_busy && !is_busy) else { return Vec::new() };
        work.open_calls.clear();
        if work.requests.is_empty() { self.expire() } else { Vec::new() }
    }

    /// Begins work that the agent has announced.
    pub fn announced(&mut self, now: Instant) -> Vec<RunReport> {
        if self.work.is_some() || self.is_stopping { Vec::new() } else { self.begin(now) }
    }

    /// A prompt takes over from any work. Returns the reports that were held back.
    pub fn prompted(&mut self) -> Vec<RunReport> {
        (self.work, self.stream, self.was_prompted, self.is_stopping) = (None, None, true, false);
        self.release()
    }

    /// Notes an update's call, and returns whether the call is new.
    pub fn note_call(&mut self, update: &Update) -> bool {
        let Some(id) = update.field("toolCallId").as_str().filter(|id| !self.seen.contains(*id)) else { return false };
        if self.seen.len() == MAX_CALLS {
            self.seen.clear();
        }
        self.seen.insert(id.into());
        update.kind() == "tool_call"
    }

    /// Takes in a report while no prompt is open, and returns the reports to send in its place.
    pub fn pass(&mut self, report: RunReport, now: Instant) -> Vec<RunReport> {
        let (mut opened, mut has_edited, mut is_text) = (None, false, false);
        if let RunReport::Update(update) = &report {
            let is_new = self.note_call(update) && self.was_prompted;
            opened = update.field("toolCallId").as_str().filter(|_| is_new && !is_finished(update));
            // A call that is reported only once it is over is a stray, unless there are changes to put in a turn.
            has_edited = is_new && matches!(update.field("kind").as_str(), Some("edit" | "delete" | "move"));
            is_text = update.text().is_some() && self.was_prompted;
        }
        let is_request = matches!(report, RunReport::Asked { .. } | RunReport::Questioned { .. });
        let begins =
            self.work.is_none() && (opened.is_some() || has_edited || is_request || is_text && self.is_sustained(now));
        let mut reports = if begins { self.begin(now) } else { Vec::new() };
        match &mut self.work {
            Some(work) => {
                work.open_calls.extend(opened.filter(|_| work.open_calls.len() < MAX_CALLS).map(str::to_owned));
                work.hear(&report, now);
            }
            None if is_text => {
                self.held.push(report);
                return reports;
            }
            None => reports = self.release(),
        }
        reports.push(report);
        reports
    }

    /// Begins work, and returns the reports that say so.
    fn begin(&mut self, now: Instant) -> Vec<RunReport> {
        let (open_calls, requests) = Default::default();
        (self.work, self.stream) = (Some(Work { open_calls, requests, last_heard: now, is_cancelled: false }), None);
        [RunReport::WorkBegan].into_iter().chain(self.release()).collect()
    }

    /// Not every agent reports the end of a call that was refused.
    pub fn answered(&mut self, request: &Value, is_refused: bool, now: Instant) {
        let Some(work) = &mut self.work else { return };
        if let Some(Value::String(call)) = work.requests.remove(request).filter(|_| is_refused) {
            work.open_calls.remove(&call);
        }
        work.last_heard = now;
    }

    pub fn cancelled(&mut self, now: Instant) {
        self.is_stopping = self.is_busy;
        if let Some(work) = &mut self.work {
            (work.is_cancelled, work.last_heard) = (true, now);
        }
    }

    /// When to call [`Self::expire`], unless more is heard first.
    pub fn deadline(&self) -> Option<Instant> {
        let Some(work) = &self.work else {
            return self.stream.as_ref().filter(|_| !self.held.is_empty()).map(|stream| stream.last_heard + SUSTAINED);
        };
        let silence = match work {
            _ if self.is_busy => return None,
            Work { is_cancelled: true, .. } => QUIET_AFTER_CANCEL,
            Work { requests, .. } if !requests.is_empty() => return None,
            Work { open_calls, .. } if !open_calls.is_empty() => ABANDONED,
            _ => QUIET,
        };
        Some(work.last_heard + silence)
    }

    /// Ends the work, or lets go of text that turned out to be none.
    pub fn expire(&mut self) -> Vec<RunReport> {
        self.work.take().map_or_else(|| self.release(), |_| vec![RunReport::WorkEnded])
    }

    pub fn release(&mut self) -> Vec<RunReport> {
        std::mem::take(&mut self.held)
    }

    fn is_sustained(&mut self, now: Instant) -> bool {
        self.stream.take_if(|stream| now > stream.last_heard + QUIET);
        let stream = self.stream.get_or_insert(Stream { began: now, last_heard: now, chunks: 0 });
        (stream.last_heard, stream.chunks) = (now, stream.chunks + 1);
        stream.chunks >= SUSTAINED_CHUNKS && now >= stream.began + SUSTAINED
    }
}

impl Work {
    fn hear(&mut self, report: &RunReport, now: Instant) {
        match report {
            RunReport::Asked { request, call, .. } => {
                self.requests.insert(request.clone(), call.field("toolCallId").clone());
            }
            RunReport::Questioned { request, call, .. } => drop(self.requests.insert(request.clone(), call.clone())),
            RunReport::Withdrawn { request } => drop(self.requests.remove(request)),
            RunReport::Update(update) if update.text().is_some() || update.kind() == "plan" => {}
            // The output of a server that an earlier turn left running must not keep this work going.
            RunReport::Update(update) => match update.field("toolCallId").as_str() {
                Some(id) if is_finished(update) => drop(self.open_calls.remove(id)),
                Some(id) if self.open_calls.contains(id) => {}
                _ => return,
            },
            _ => return,
        }
        self.last_heard = now;
    }
}

fn is_finished(update: &Update) -> bool {
    matches!(update.field("status").as_str(), Some("completed" | "failed"))
}

#[cfg(test)]
mod tests;
