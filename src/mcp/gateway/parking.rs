//! Calls that have passed the gate, and wait for their client to call again with the answers to a server's questions.
//! Only a client of the new, stateless revision of MCP answers in this way.
//!
//! The `requestState` that the client gets is only a random key into this table, so it can't be forged and works once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{ClientRequest, InputResponses};
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::connection::SentRequest;
use super::questions::ServerQuestion;
use crate::base::limits::GATEWAY_STATES;
use crate::base::random;
use crate::base::text::fingerprint;

const EXPIRES_AFTER: Duration = Duration::from_mins(10);

/// What is needed to continue a call once the client has answered.
pub enum ParkedCall {
    /// A new server is called again, with the `requestState` that it gave.
    NewServer(Option<String>),
    /// An old server still has the request open, and waits for the answer to its question.
    OldServer(Box<(SentRequest, ServerQuestion)>),
}

struct ParkingEntry {
    fingerprint: String,
    call: ParkedCall,
    /// A call that passed the gate for one server must not continue on a different server of the same name.
    server_replaced: CancellationToken,
    _expiry: AbortOnDropHandle<()>,
}

/// One token's parked calls, by `requestState`.
#[derive(Default)]
pub struct ParkedCalls(Arc<Mutex<HashMap<String, ParkingEntry>>>);

impl ParkedCalls {
    /// Returns the `requestState` for the client.
    pub fn park(
        &self,
        request: &ClientRequest,
        call: ParkedCall,
        server_replaced: CancellationToken,
    ) -> Result<String, ErrorData> {
        let (state, mut entries) = (random::id(), self.0.lock());
        if entries.len() >= GATEWAY_STATES {
            return Err(ErrorData::internal_error(format!("{GATEWAY_STATES} calls already wait for answers."), None));
        }
        let (table, expired) = (Arc::downgrade(&self.0), state.clone());
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(EXPIRES_AFTER).await;
            table.upgrade().map(|entries| entries.lock().remove(&expired));
        }));
        let entry = ParkingEntry { fingerprint: fingerprint_of(request), call, server_replaced, _expiry };
        entries.insert(state.clone(), entry);
        Ok(state)
    }

    /// If the request has a `requestState`, removes it from the request and returns the call that it continues.
    pub fn take(&self, request: &mut ClientRequest) -> Result<Option<ParkedCall>, ErrorData> {
        let Some(state) = round_fields(request).and_then(|(_, state)| state.take()) else { return Ok(None) };
        let mut entries = self.0.lock();
        match entries.get(&state) {
            Some(entry) if entry.fingerprint == fingerprint_of(request) && !entry.server_replaced.is_cancelled() => {
                Ok(entries.remove(&state).map(|entry| entry.call))
            }
            _ => Err(ErrorData::invalid_params(
                "This `requestState` is used, expired or of another call. Call again without it.",
                None,
            )),
        }
    }
}

/// The `inputResponses` and `requestState` of a request, if a server may ask questions during a request of its kind.
pub fn round_fields(request: &mut ClientRequest) -> Option<(&mut Option<InputResponses>, &mut Option<String>)> {
    match request {
        ClientRequest::CallToolRequest(it) => Some((&mut it.params.input_responses, &mut it.params.request_state)),
        ClientRequest::GetPromptRequest(it) => Some((&mut it.params.input_responses, &mut it.params.request_state)),
        ClientRequest::ReadResourceRequest(it) => Some((&mut it.params.input_responses, &mut it.params.request_state)),
        _ => None,
    }
}

/// Covers all that the gate judged, so that a later round can't change it.
fn fingerprint_of(request: &ClientRequest) -> String {
    let whole = json!(request);
    let params = &whole["params"];
    let mut call =
        json!([whole["method"], params["name"], params["uri"], params.get("arguments").unwrap_or(&json!({}))]);
    call.sort_all_objects();
    fingerprint(call.to_string())
}
