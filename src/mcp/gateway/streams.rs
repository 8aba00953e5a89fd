//! The event streams of an old client's MCP session, made so that a client learns of a call that a crash has cut.
//!
//! The official clients fail a call at once if its response never began. If it breaks later, they resume it from the
//! last event's id, and without an id they wait until they time out, which takes some of them hours. So a response
//! begins late, and each event's id names the call. Any later daemon can then answer the resumption with an error.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use futures_util::{Stream, StreamExt, stream};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerNotification};
use rmcp::transport::streamable_http_server::session::ServerSseMessage;
use serde_json::json;
use tokio::time::timeout;

use crate::base::random;
use crate::mcp::wire::setup::cut_off;

/// How long a response waits for its first message. Clients give up on one that hasn't begun after a minute or more.
const HOLD_RESPONSE: Duration = Duration::from_secs(10);
/// The official TypeScript client resumes a stream twice, after this time each. That must outlast a service's restart.
const AGENT_RETRY: Duration = Duration::from_secs(5);

/// Keeps the ids that this daemon gives to events and questions apart from an earlier daemon's.
#[derive(Clone, Copy)]
pub struct EventStreams {
    /// A random number. Questions are numbered from it, so that a late answer is never taken for a new question's.
    epoch: i64,
    retry: Option<Duration>,
}

/// What a client's `Last-Event-ID` says.
#[derive(Default)]
pub struct LastEvent {
    /// The id that `rmcp` gave to the event, if this daemon sent it.
    pub own_id: Option<String>,
    /// The request whose response was still to come on that stream.
    pub awaited: Option<RequestId>,
}

impl EventStreams {
    /// Only an agent is told to retry late. It is on loopback, where a stream breaks only if the daemon has gone.
    pub fn new(is_for_agent: bool) -> Self {
        #[expect(clippy::cast_possible_truncation, reason = "some clients need ids that fit in 32 bits")]
        let epoch = (random::fraction() * 1e9) as i64;
        Self { epoch, retry: is_for_agent.then_some(AGENT_RETRY) }
    }

    /// The response to `request`, once it has a message or has waited long enough. `events` must begin with `rmcp`'s
    /// empty event, which gives the client an id to resume from, and on which clients from before 2025-11-25 fail.
    pub async fn of_request<S: Stream<Item = ServerSseMessage> + Unpin>(
        self,
        request: Option<RequestId>,
        takes_empty_event: &(dyn Fn() -> bool + Sync),
        mut events: S,
    ) -> impl Stream<Item = ServerSseMessage> + use<S> {
        let empty = events.next().await;
        let first =
            timeout(HOLD_RESPONSE, events.next()).await.unwrap_or_else(|_| empty.filter(|_| takes_empty_event()));
        self.labelled(request, stream::iter(first).chain(events))
    }

    pub fn labelled<S: Stream<Item = ServerSseMessage>>(
        self,
        request: Option<RequestId>,
        events: S,
    ) -> impl Stream<Item = ServerSseMessage> + use<S> {
        let request = request.map(|id| BASE64_URL_SAFE_NO_PAD.encode(json!(id).to_string())).unwrap_or_default();
        events.map(move |mut event| {
            let is_response =
                matches!(event.message.as_deref(), Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)));
            let awaited = if is_response { "" } else { &request };
            event.event_id = event.event_id.map(|id| format!("{}.{id}.{awaited}", self.epoch));
            event.retry = self.retry;
            if let Some(message) = event.message.as_mut().filter(|_| !is_response) {
                match Arc::make_mut(message) {
                    JsonRpcMessage::Request(question) => shift(Some(&mut question.id), self.epoch),
                    JsonRpcMessage::Notification(it) => {
                        if let ServerNotification::CancelledNotification(cancel) = &mut it.notification {
                            shift(cancel.params.request_id.as_mut(), self.epoch);
                        }
                    }
                    _ => {}
                }
            }
            event
        })
    }

    /// Gives a client's answer the id under which `rmcp` asked the question.
    pub fn unlabel(self, message: &mut ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Response(answer) => shift(Some(&mut answer.id), -self.epoch),
            JsonRpcMessage::Error(refusal) => shift(refusal.id.as_mut(), -self.epoch),
            _ => {}
        }
    }

    pub fn last_event(self, id: &str) -> LastEvent {
        let [epoch, own_id, awaited] = Vec::from_iter(id.splitn(3, '.'))[..] else { return LastEvent::default() };
        LastEvent {
            own_id: (epoch.parse() == Ok(self.epoch)).then(|| own_id.into()),
            awaited: BASE64_URL_SAFE_NO_PAD.decode(awaited).ok().and_then(|id| serde_json::from_slice(&id).ok()),
        }
    }
}

/// The last event for a request whose response is lost.
pub fn lost(request: &RequestId) -> Option<ServerSseMessage> {
    serde_json::from_str(&cut_off(&json!(request)).to_string()).ok().map(ServerSseMessage::from_message)
}

fn shift(id: Option<&mut RequestId>, by: i64) {
    if let Some(RequestId::Number(number)) = id {
        *number = number.saturating_add(by);
    }
}
