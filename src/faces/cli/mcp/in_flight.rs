//! What `longleash mcp connect` must know of the messages that it copies, in order to go on with another daemon.

use std::collections::VecDeque;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::base::limits::GATEWAY_STATES;
use crate::base::text::mend_surrogates;
use crate::mcp::wire::setup::{ClientSetup, REPLAY_ID_PREFIX, cut_off};
use crate::rpc::wire::{self, INTERNAL_ERROR};

const CANCELLED: &str = "notifications/cancelled";

#[derive(Default)]
pub struct InFlight {
    pub setup: ClientSetup,
    /// The client's unanswered requests. Only those that change the setup keep their parameters.
    requests: VecDeque<(Value, Option<(String, Value)>)>,
    /// The ids of the daemon's unanswered questions.
    questions: VecDeque<Value>,
}

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    error: Option<IgnoredAny>,
}

impl Message {
    fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_str(&mend_surrogates(&String::from_utf8_lossy(line))).ok()
    }

    fn params(&self) -> Value {
        self.params.as_ref().and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or_default()
    }
}

impl InFlight {
    /// Takes note of a line from the client, and returns whether the daemon is to get it.
    pub fn admit(&mut self, line: &[u8]) -> bool {
        let Some(message) = Message::parse(line) else { return true };
        match (message.method.as_deref(), &message.id) {
            (Some(method), Some(id)) => {
                let change = ClientSetup::is_changed_by(method).then(|| (method.into(), message.params()));
                push_bounded(&mut self.requests, (id.clone(), change));
            }
            (Some(CANCELLED), None) => _ = self.take_request(&message.params()["requestId"]),
            // An answer to an earlier daemon's question means nothing to this one.
            (None, Some(id)) => return self.take_question(id),
            _ => {}
        }
        true
    }

    /// Takes note of a line from the daemon, and returns whether the client is to get it.
    pub fn is_for_client(&mut self, line: &[u8]) -> bool {
        // A crash can cut the last line short.
        let Some(message) = Message::parse(line) else { return false };
        match (message.method.as_deref(), &message.id) {
            (Some(_), Some(id)) => push_bounded(&mut self.questions, id.clone()),
            (Some(CANCELLED), None) => _ = self.take_question(&message.params()["requestId"]),
            (None, Some(Value::String(id))) if id.starts_with(REPLAY_ID_PREFIX) => return false,
            (None, Some(id)) => {
                if let Some((method, params)) = self.take_request(id).filter(|_| message.error.is_none()) {
                    self.setup.note(&method, &params);
                }
            }
            _ => {}
        }
        true
    }

    /// What the client must be told when the connection has ended: its questions are void, and its requests failed.
    pub fn cut(&mut self) -> Vec<Value> {
        let void = self.questions.drain(..).map(|id| wire::notification(CANCELLED, &json!({"requestId": id})));
        void.chain(self.requests.drain(..).map(|(id, _)| cut_off(&id))).collect()
    }

    /// The error response to `line`, if that is a request.
    pub fn refusal(line: &[u8], reason: &str) -> Option<Value> {
        let Message { id, method, .. } = Message::parse(line)?;
        method.and(id).map(|id| wire::refusal(&id, INTERNAL_ERROR, reason))
    }

    fn take_request(&mut self, id: &Value) -> Option<(String, Value)> {
        self.requests.remove(self.requests.iter().position(|(other, _)| other == id)?)?.1
    }

    fn take_question(&mut self, id: &Value) -> bool {
        self.questions.iter().position(|other| other == id).and_then(|at| self.questions.remove(at)).is_some()
    }
}

/// Forgets the oldest entry of a full list. A forgotten request still gets its response, but no error after a crash.
fn push_bounded<T>(list: &mut VecDeque<T>, entry: T) {
    if list.len() == GATEWAY_STATES {
        list.pop_front();
    }
    list.push_back(entry);
}
