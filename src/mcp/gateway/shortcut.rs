//! A tool call's short way over HTTP. `rmcp`'s server takes longer to carry a call than the gate takes to decide it.
//!
//! Only a call that is plainly in order comes this way, and only a plain result is given out here. `rmcp` refuses all that
//! is wrong, and takes over a call, as far as it has come, as soon as there is anything else to say.

use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderMap, Method, Request};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::*;
use rmcp::service::RequestContext;
use tokio::sync::OwnedRwLockReadGuard;
use tokio::sync::futures::OwnedNotified;
use tokio::task::yield_now;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::asker::Asker;
use super::front::Front;
use super::greeted::Lead;
use super::lasting::Lasting;
use super::{Gateway, Line};
use crate::base::limits::GATEWAY_REQUEST_BYTES;

/// The stream of a longer call needs `rmcp` to keep it alive.
const QUICK: Duration = Duration::from_secs(5);

const STREAM: [(&str, &str); 3] =
    [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];

type Outcome = Result<CallToolResponse, ErrorData>;

pub struct Shortcut {
    id: RequestId,
    call: UnderWay,
    /// Of an old client's [`Lead`].
    hurry: Option<OwnedNotified>,
}

/// If it is dropped, the call is cancelled, and goes on only as far as the audit.
struct UnderWay {
    asker: Arc<Asker>,
    _cancels: DropGuard,
    /// Of its [`Lead`].
    ahead: Option<OwnedRwLockReadGuard<()>>,
    rest: Lasting<Outcome>,
}

/// For the extensions of its request, where `rmcp` takes it to [`Front`].
#[derive(Clone)]
pub struct HandedOver(Arc<Mutex<Option<UnderWay>>>);

impl Shortcut {
    /// Nothing may be taken here that `rmcp` would refuse: by then the tool has run.
    pub fn open(
        gateway: &Arc<Gateway>,
        line: &Arc<Line>,
        request: &Request<String>,
        hung_up: &CancellationToken,
    ) -> Option<Self> {
        let (headers, body) = (request.headers(), request.body());
        // Mending may have grown the body.
        if request.method() != Method::POST || !has_plain_types(headers) || body.len() > GATEWAY_REQUEST_BYTES {
            return None;
        }
        let (mut call, id) = serde_json::from_str::<JsonRpcMessage<CallToolRequest>>(body).ok()?.into_request()?;
        let (meta, params) = (call.extensions.remove::<RequestMetaObject>().unwrap_or_default(), call.params);
        // In `Mcp-Name`, this begins a name in Base64.
        if params.name.starts_with("=?") {
            return None;
        }
        let (asker, wishes, lead) = match meta.protocol_version() {
            Some(version) if is_plain_new(line, headers, &version, &params.name) => {
                (Asker::new(version, meta.client_capabilities()?, meta, hung_up.clone()), Arc::default(), None)
            }
            Some(_) => return None,
            None => {
                let client = line.greeted.of(headers)?;
                let info = client.peer.peer_info()?;
                if !is_plain_old(line, headers, &info.protocol_version, &params.name) {
                    return None;
                }
                let offered = meta.client_capabilities().unwrap_or_else(|| info.capabilities.clone());
                let asker = Asker::new(info.protocol_version.clone(), offered, meta, line.ended.child_token());
                (asker, client.wishes.upgrade()?, Some(client.lead()?))
            }
        };
        let front = Front::with_wishes(gateway.clone(), line.clone(), hung_up.clone(), wishes);
        let (its_asker, hung_up) = (asker.clone(), hung_up.clone());
        let rest = Lasting::new(async move { front.call(params, its_asker, &hung_up).await });
        let (hurry, ahead) = lead.map(|Lead { hurry, ahead }| (hurry, ahead)).unzip();
        let call = UnderWay { _cancels: asker.cancelled.clone().drop_guard(), asker, ahead, rest };
        Some(Self { id, call, hurry })
    }

    /// In the form that `rmcp` gives: JSON to a new client, and to an old one a stream that begins at once.
    pub async fn respond(
        self,
        by_rmcp: impl FnOnce(HandedOver) -> BoxFuture<'static, Response> + Send + 'static,
    ) -> Response {
        let Self { id, call, hurry } = self;
        let Some(hurry) = hurry else {
            return match call.follow(id, pending()).await {
                Ok(answer) => Json(answer).into_response(),
                Err(call) => by_rmcp(call).await,
            };
        };
        // In the old era, a lost connection is no cancellation.
        let mut events = Lasting::new(async move {
            match call.follow(id, async { _ = timeout(QUICK, hurry).await }).await {
                Ok(answer) => format!("data: {}\n\n", serde_json::to_string(&answer).expect("it is JSON")).into(),
                Err(call) => match by_rmcp(call).await {
                    stream if stream.status().is_success() => stream.into_body(),
                    _session_is_over => Body::empty(),
                },
            }
        });
        // The server gets its request before the client gets these headers.
        let events = tokio::select! {
            biased;
            events = &mut events => events,
            () = yield_now() => Body::from_stream(events.map(Body::into_data_stream).flatten_stream()),
        };
        (STREAM, events).into_response()
    }
}

impl UnderWay {
    async fn follow(
        mut self,
        id: RequestId,
        until: impl Future<Output = ()>,
    ) -> Result<ServerJsonRpcMessage, HandedOver> {
        let outcome = tokio::select! {
            biased;
            outcome = &mut self.rest => Some(outcome),
            () = self.asker.until_peer_is_wanted() => None,
            () = until => None,
        };
        match outcome {
            Some(Ok(CallToolResponse::Complete(result))) => {
                let mut result = ServerResult::CallToolResult(result);
                if self.asker.profile.is_new() {
                    result.fill_missing_result_type();
                } else {
                    result.strip_result_type_for_legacy_peer();
                    result.strip_non_object_output_for_legacy_peer();
                }
                return Ok(ServerJsonRpcMessage::response(result, id));
            }
            Some(other) => self.rest = Lasting::new(ready(other)),
            None => {}
        }
        Err(HandedOver(Arc::new(Some(self).into())))
    }
}

impl HandedOver {
    pub(super) async fn finish(&self, context: &RequestContext<RoleServer>) -> Outcome {
        let mut call = self.0.lock().take().expect("a request is handled once");
        call.ahead = None;
        call.asker.connect(context.peer.clone());
        tokio::select! {
            // A cancellation beats an approval that came with it.
            biased;
            () = context.ct.cancelled() => call.asker.cancelled.cancel(),
            outcome = &mut call.rest => return outcome,
        }
        call.rest.await
    }
}

fn is_plain_new(line: &Line, headers: &HeaderMap, version: &ProtocolVersion, tool: &str) -> bool {
    let needed =
        [("mcp-protocol-version", version.as_str()), ("mcp-method", CallToolRequestMethod::VALUE), ("mcp-name", tool)];
    *version == ProtocolVersion::V_2026_07_28
        && needed.into_iter().all(|(name, value)| only(headers, name) == Some(value))
        && !headers.contains_key("mcp-session-id")
        && line.listed(tool, |listed| listed.has_header_params) == Some(false)
}

fn is_plain_old(line: &Line, headers: &HeaderMap, version: &ProtocolVersion, tool: &str) -> bool {
    let optional = [("mcp-protocol-version", version.as_str()), ("mcp-name", tool)];
    let is_open = |id| line.sessions.sessions.try_read().is_ok_and(|open| open.contains_key(id));
    optional.into_iter().all(|(name, value)| only(headers, name) == Some(value) || !headers.contains_key(name))
        && only(headers, "mcp-session-id").is_some_and(is_open)
}

fn has_plain_types(headers: &HeaderMap) -> bool {
    let accepted = only(headers, "accept").unwrap_or_default();
    let accepts = |kind| !accepted.contains(';') && accepted.split(',').any(|it| it.trim() == kind);
    only(headers, "content-type") == Some("application/json")
        && accepts("application/json")
        && accepts("text/event-stream")
}

/// A header that was sent exactly once.
fn only<'a>(headers: &'a HeaderMap, name: &'static str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
