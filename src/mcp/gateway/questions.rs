//! A server's questions for its client: elicitation, sampling and roots.
//!
//! In the old era a question is a request from the server. In the new era it is one of the `inputRequests` of an
//! `input_required` result, and the client answers by calling again.

use rmcp::model::{ClientCapabilities, ServerRequest};
use rmcp::service::PeerRequestOptions;
use rmcp::{ErrorData, Peer, RoleServer, ServiceError};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::pending::PendingResponse;
use crate::mcp::wire::verbatim::{seal_message, unseal};

/// A question to which an old server is waiting for the answer.
pub struct ServerQuestion {
    pub request: ServerRequest,
    pub reply: oneshot::Sender<Result<Value, ErrorData>>,
}

impl ServerQuestion {
    /// Asks an old client and replies to the server. The question is cancelled if the server stops waiting.
    pub async fn forward_to(mut self, client: &Peer<RoleServer>) {
        tokio::select! {
            answer = ask_client(client, self.request) => drop(self.reply.send(answer)),
            () = self.reply.closed() => {}
        }
    }
}

/// Asks an old client. Call this from the task of the client's own request: `rmcp` then puts the question on that
/// request's HTTP stream.
pub async fn ask_client(client: &Peer<RoleServer>, request: ServerRequest) -> Result<Value, ErrorData> {
    if !client.peer_info().is_some_and(|info| is_supported(&request, &info.capabilities)) {
        return Err(unsupported(&request));
    }
    let asking = async {
        let sent = client.send_request_with_option(request, PeerRequestOptions::no_options()).await?;
        PendingResponse::new(sent).wait().await
    };
    asking.await.map(|answer| unseal(json!(answer))).map_err(|error| match error {
        ServiceError::McpError(error) => error,
        _ => ErrorData::internal_error("The client has gone.", None),
    })
}

pub fn is_supported(request: &ServerRequest, client: &ClientCapabilities) -> bool {
    match request.method() {
        "sampling/createMessage" => client.sampling.is_some(),
        "roots/list" => client.roots.is_some(),
        "elicitation/create" => client.elicitation.is_some(),
        _ => false,
    }
}

pub fn unsupported(request: &ServerRequest) -> ErrorData {
    let message = format!("The server needs {}, which the client doesn't offer in this form.", request.method());
    ErrorData::invalid_request(message, None)
}

/// Turns one of a new server's `inputRequests` into a request for an old client.
pub fn as_request(input: Value) -> Option<ServerRequest> {
    serde_json::from_str(&seal_message(input).to_string()).ok()
}

/// Turns an old server's request into one of the `inputRequests` for a new client.
pub fn as_input(request: &ServerRequest) -> Value {
    let mut input = json!(request);
    input.get_mut("params").into_iter().for_each(|params| *params = unseal(params.take()));
    // A new client can't report progress on a question.
    if let Some(Value::Object(meta)) = input.pointer_mut("/params/_meta") {
        meta.shift_remove("progressToken");
    }
    input
}
