//! The tool calls that have not finished. An approval shows what is known of its call, and a steer waits for them all.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use crate::model::update::ToolCall;
use crate::session::inbox::Inbox;

/// With more open calls than this, the oldest is forgotten, as the agent has surely stopped reporting on it.
const MOST: usize = 1000;

#[derive(Clone, Default, Deserialize)]
pub struct OpenCalls(Vec<ToolCall>);

/// Only each call's id and status are stored. The rest can be large, and the log has it.
impl Serialize for OpenCalls {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|call| json!({"toolCallId": call.id(), "status": call.status()})))
    }
}

impl OpenCalls {
    /// Fills in the calls that were stored as an id and a status.
    pub fn complete(&mut self, call_in_log: impl Fn(&str) -> Option<ToolCall>) {
        for call in &mut self.0 {
            let mut whole = call.id().and_then(&call_in_log).unwrap_or_default();
            whole.merge(call);
            *call = whole;
        }
    }

    /// Merges in what the agent said, and gives all that is known of that call.
    pub fn learn(&mut self, news: &ToolCall) -> ToolCall {
        self.merged(news, ToolCall::merge)
    }

    pub fn learn_request(&mut self, stated: &ToolCall) -> ToolCall {
        self.merged(stated, ToolCall::merge_request)
    }

    fn merged(&mut self, news: &ToolCall, merge: fn(&mut ToolCall, &ToolCall)) -> ToolCall {
        let known = self.0.iter().position(|call| call.id() == news.id());
        let mut call = known.map(|index| self.0.remove(index)).unwrap_or_default();
        merge(&mut call, news);
        if call.id().is_some() && !call.is_finished() {
            self.0.drain(..self.0.len().saturating_sub(MOST - 1));
            self.0.push(call.clone());
        }
        call
    }

    /// Sets the status of an answered call, because some agents never report that it began, or that it won't.
    pub fn answered(&mut self, asked: &ToolCall, allowed: bool) {
        if let Some(call) = self.0.iter_mut().find(|call| call.id() == asked.id()) {
            call.0.insert("status".into(), if allowed { "in_progress" } else { "refused" }.into());
        }
    }

    pub fn any_running(&self, inbox: &Inbox) -> bool {
        self.0.iter().any(|call| match call.status() {
            "in_progress" => !inbox.pending().iter().any(|permission| permission.is_about(call)),
            // Some agents leave a call `pending` while it runs. While they wait for a person, it waits too.
            "pending" => inbox.pending().is_empty(),
            _ => false,
        })
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
