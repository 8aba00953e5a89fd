//! A server's questions: put to an old client as requests, and to a new one as a result that it comes back from.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{ClientRequest, InputResponses, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceRole};
use rmcp::{ErrorData, Peer, RoleServer, ServiceError};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::flight::Flight;
use crate::base::limits::GATEWAY_STATES;
use crate::base::random;
use crate::base::text::fingerprint;
use crate::mcp::wire::verbatim::{seal_message, unseal};

const PARKED_FOR: Duration = Duration::from_mins(10);

pub struct Question {
    pub request: ServerRequest,
    pub reply: oneshot::Sender<Result<Value, ErrorData>>,
}

impl Question {
    /// It is taken back if the server stops waiting.
    pub async fn put_to(mut self, client: &Peer<RoleServer>) {
        tokio::select! {
            answer = ask_client(client, self.request) => drop(self.reply.send(answer)),
            () = self.reply.closed() => {}
        }
    }
}

/// A request that is cancelled if nobody waits for it any more.
pub struct Pending<R: ServiceRole>(pub Option<RequestHandle<R>>);

impl<R: ServiceRole> Pending<R> {
    pub async fn answer(&mut self) -> Result<R::PeerResp, ServiceError> {
        let handle = self.0.as_mut().ok_or(ServiceError::TransportClosed)?;
        let answer = (&mut handle.rx).await;
        self.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl<R: ServiceRole> Drop for Pending<R> {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            tokio::spawn(handle.cancel(None));
        }
    }
}

/// From the task of the call that it belongs to, or it would leave that call's stream.
pub async fn ask_client(client: &Peer<RoleServer>, request: ServerRequest) -> Result<Value, ErrorData> {
    if !client.peer_info().is_some_and(|info| is_within(&request, &info.capabilities)) {
        return Err(cant_ask(&request));
    }
    let asking = async {
        Pending(Some(client.send_request_with_option(request, PeerRequestOptions::no_options()).await?)).answer().await
    };
    asking.await.map(|answer| unseal(json!(answer))).map_err(|error| match error {
        ServiceError::McpError(error) => error,
        _ => ErrorData::internal_error("The client has gone.", None),
    })
}

pub fn is_within(request: &ServerRequest, can: &rmcp::model::ClientCapabilities) -> bool {
    match request.method() {
        "sampling/createMessage" => can.sampling.is_some(),
        "roots/list" => can.roots.is_some(),
        "elicitation/create" => can.elicitation.is_some(),
        _ => false,
    }
}

pub fn cant_ask(request: &ServerRequest) -> ErrorData {
    ErrorData::invalid_request(
        format!("The server needs {}, which the client doesn't offer in this form.", request.method()),
        None,
    )
}

/// One of a new server's `inputRequests`, as a request to an old client.
pub fn as_request(input: Value) -> Option<ServerRequest> {
    serde_json::from_str(&seal_message(input).to_string()).ok()
}

/// An old server's request, as one of the `inputRequests` for a new client.
pub fn as_input(request: &ServerRequest) -> Value {
    let mut input = json!(request);
    input.get_mut("params").into_iter().for_each(|params| *params = unseal(params.take()));
    // A new client can't report progress on a question.
    if let Some(Value::Object(meta)) = input.pointer_mut("/params/_meta") {
        meta.shift_remove("progressToken");
    }
    input
}

/// What a request says of an earlier round, if it is of a kind that can have one.
pub fn round_of(request: &mut ClientRequest) -> Option<(&mut Option<InputResponses>, &mut Option<String>)> {
    match request {
        ClientRequest::CallToolRequest(it) => Some((&mut it.params.input_responses, &mut it.params.request_state)),
        ClientRequest::GetPromptRequest(it) => Some((&mut it.params.input_responses, &mut it.params.request_state)),
        ClientRequest::ReadResourceRequest(it) => Some((&mut it.params.input_responses, &mut it.params.request_state)),
        _ => None,
    }
}

/// A call that has passed the gate, and waits for its client to come back.
pub enum Parked {
    /// With a new server's own `requestState`.
    Round(Option<String>),
    /// An old server still waits.
    Flight(Box<(Flight, Question)>),
}

struct Place {
    call: String,
    parked: Parked,
    /// What passed the gate for one server doesn't go on to another of its name.
    void: CancellationToken,
    _expiry: AbortOnDropHandle<()>,
}

/// Our `requestState` is a random name for what we hold, so there is nothing in it to forge, and it works once.
#[derive(Clone, Default)]
pub struct Parking(Arc<Mutex<HashMap<String, Place>>>);

impl Parking {
    pub fn park(&self, request: &ClientRequest, parked: Parked, void: CancellationToken) -> Result<String, ErrorData> {
        let (state, mut places) = (random::id(), self.0.lock());
        if places.len() >= GATEWAY_STATES {
            return Err(ErrorData::internal_error(format!("{GATEWAY_STATES} calls already wait for answers."), None));
        }
        let (parking, expired) = (Arc::downgrade(&self.0), state.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(PARKED_FOR).await;
            parking.upgrade().map(|places| places.lock().remove(&expired));
        });
        places.insert(
            state.clone(),
            Place { call: identity(request), parked, void, _expiry: AbortOnDropHandle::new(expiry) },
        );
        Ok(state)
    }

    pub fn take(&self, request: &ClientRequest, state: &str) -> Result<Parked, ErrorData> {
        let mut places = self.0.lock();
        let is_same =
            places.get(state).is_some_and(|place| place.call == identity(request) && !place.void.is_cancelled());
        let place = is_same.then(|| places.remove(state)).flatten();
        place.map(|place| place.parked).ok_or_else(|| {
            ErrorData::invalid_params(
                "This `requestState` is used, expired or of another call. Call again without it.",
                None,
            )
        })
    }
}

fn identity(request: &ClientRequest) -> String {
    let whole = json!(request);
    let params = &whole["params"];
    let mut call =
        json!([whole["method"], params["name"], params["uri"], params.get("arguments").unwrap_or(&json!({}))]);
    call.sort_all_objects();
    fingerprint(call.to_string())
}
