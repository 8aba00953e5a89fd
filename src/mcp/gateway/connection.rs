//! One connection to a server, and sending requests over it.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{
    ClientCapabilities, ClientRequest, GetExtensions, GetMeta, JsonObject, LoggingLevel, ServerPeerInfo, ServerResult,
    SetLevelRequest, SetLevelRequestParams,
};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{ErrorData, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::sync::{SetOnce, mpsc};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::error::UpstreamError;
use super::pending::PendingResponse;
use super::process::EXIT_GRACE;
use super::profile::ClientProfile;
use super::router::{GatewayClient, MessageRouter, SideChannel, SideMessage};
use super::server::Epoch;
use super::tools::ToolList;
use crate::base::phrase::{Phrase, phrase};
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::mcp::remote::{self, RemoteError};
use crate::mcp::wire::verbatim::unseal;
use crate::process::Mask;

/// How many progress reports and logs are buffered for a client that reads slowly. Any more are dropped.
const SIDE_MESSAGE_BUFFER: usize = 256;

/// A connection that has ended keeps the server's capabilities and lists, so listing doesn't restart an idle server.
pub struct ServerConnection {
    pub(super) peer: Peer<RoleClient>,
    pub info: Arc<ServerPeerInfo>,
    /// What the gateway claimed about its client in the handshake.
    pub(super) profile: ClientProfile,
    /// The folder of the session that it was opened for.
    pub(super) folder: Option<String>,
    pub(super) router: Arc<MessageRouter>,
    pub(super) epoch: Epoch,
    /// Hides the server's keys.
    pub(super) mask: Mask,
    /// Cancelling this closes the connection.
    pub(super) ended: CancellationToken,
    /// Set when the connection has ended. After a crash it has the process's exit status and last output.
    pub(super) exit_report: SetOnce<Phrase>,
    pub(super) last_used: Mutex<Instant>,
    /// The level that was last sent to an old server.
    log_level: Mutex<Option<LoggingLevel>>,
    pub(super) subscribed: tokio::sync::Mutex<ActiveSubscriptions>,
    /// The tools as they were last listed, however long ago.
    pub(super) tools: Mutex<Option<Arc<ToolList>>>,
}

/// What the gateway has subscribed to at the server.
#[derive(Default)]
pub struct ActiveSubscriptions {
    pub resources: BTreeSet<String>,
    /// For a new server, the task that keeps a `subscriptions/listen` stream open.
    pub listener: Option<AbortOnDropHandle<()>>,
}

/// A request that the server has yet to answer. Dropping it cancels the request.
pub struct SentRequest {
    pub connection: Arc<ServerConnection>,
    pub response: PendingResponse<RoleClient>,
    pub side_messages: mpsc::Receiver<SideMessage>,
}

impl Drop for SentRequest {
    fn drop(&mut self) {
        self.connection.mark_used();
    }
}

impl ServerConnection {
    pub(super) fn new(
        service: &RunningService<RoleClient, GatewayClient>,
        profile: ClientProfile,
        folder: Option<&str>,
        epoch: Epoch,
        mask: Mask,
        ended: CancellationToken,
    ) -> Self {
        Self {
            peer: service.peer().clone(),
            info: service.peer_info().expect("the handshake is complete"),
            profile,
            folder: folder.map(Into::into),
            router: service.service().router.clone(),
            epoch,
            mask,
            ended,
            exit_report: SetOnce::new(),
            last_used: Instant::now().into(),
            log_level: None.into(),
            subscribed: Default::default(),
            tools: None.into(),
        }
    }

    pub(super) fn mark_used(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub(super) fn is_new(&self) -> bool {
        !self.info.protocol_version.has_initialize()
    }

    pub(super) fn is_up(&self) -> bool {
        !self.ended.is_cancelled() && !self.epoch.ended.is_cancelled() && !self.peer.is_transport_closed()
    }

    /// Whether the server knows that a client has these capabilities. An old server learns them only in the handshake.
    pub(super) fn was_told_of(&self, capabilities: &ClientCapabilities) -> bool {
        fn covers(told: &Value, wanted: &Value) -> bool {
            let mut wanted = wanted.as_object().into_iter().flatten();
            !told.is_null() && wanted.all(|(name, wanted)| covers(&told[name], wanted))
        }
        let told = &self.profile.capabilities;
        self.is_new() || told == capabilities || covers(&json!(told), &json!(capabilities))
    }

    /// `token_id` is that of the calling token, if the server may ask questions during this request.
    pub(super) async fn send(
        self: &Arc<Self>,
        mut request: ClientRequest,
        token_id: Option<String>,
    ) -> Result<SentRequest, UpstreamError> {
        let (sender, side_messages) = mpsc::channel(SIDE_MESSAGE_BUFFER);
        let meta = std::mem::take(request.get_meta_mut());
        let wants_progress = meta.contains_key("progressToken");
        request.extensions_mut().insert(SideChannel { token_id, wants_progress, sender });
        match self.peer.send_request_with_option(request, PeerRequestOptions::no_options().with_meta(meta)).await {
            Ok(sent) => {
                Ok(SentRequest { connection: self.clone(), response: PendingResponse::new(sent), side_messages })
            }
            Err(error) => Err(self.explain(error).await),
        }
    }

    /// Makes a request of the gateway's own, such as for a list. A working server answers at once, so it has a timeout.
    pub(super) async fn fetch(self: &Arc<Self>, request: ClientRequest) -> Result<JsonObject, UpstreamError> {
        let (limit, method) = (self.router.server.connector.agents.limits().start, request.method().to_owned());
        let mut sent = self.send(request, None).await?;
        let response = timeout(limit, sent.response.wait()).await;
        // Otherwise this request itself would make the connection count as busy.
        drop(sent);
        let Ok(response) = response else {
            // A server that is working on another call may only be slow, so it is left running.
            if !self.router.is_busy() {
                self.ended.cancel();
            }
            let detail = phrase!(
                server_method_timeout,
                "it didn't answer {method} within {seconds} seconds",
                method,
                seconds = limit.as_secs()
            );
            return Err(Fault::new(detail, phrase!(try_again, "Try again.")).into());
        };
        self.result_of(response).await
    }

    /// Sets an old server's log level. A new server gets the level with each request instead.
    pub(super) async fn set_log_level(self: &Arc<Self>, level: LoggingLevel) {
        if !self.is_new()
            && self.info.capabilities.logging.is_some()
            && self.log_level.lock().replace(level) != Some(level)
        {
            let _ = self.fetch(SetLevelRequest::new(SetLevelRequestParams::new(level)).into()).await;
        }
    }

    /// The result in a response, as the server sent it but with its keys masked.
    pub(super) async fn result_of(
        &self,
        response: Result<ServerResult, ServiceError>,
    ) -> Result<JsonObject, UpstreamError> {
        let sealed = match response {
            Ok(ServerResult::CustomResult(custom)) => custom.0,
            Ok(typed) => json!(typed),
            Err(error) => return Err(self.explain(error).await),
        };
        match unseal(sealed) {
            Value::Object(result) => Ok(result),
            _ => Err(Fault::new(
                phrase!(result_not_object, "its result is not a JSON object"),
                phrase!(tell_its_maker, "Tell its maker."),
            )
            .into()),
        }
    }

    /// Passes the server's own JSON-RPC error through, and words any other error for the user.
    async fn explain(&self, error: ServiceError) -> UpstreamError {
        let (name, settings) = (&self.router.server.name, &self.epoch.settings);
        let of_remote = remote::explain(name, settings, &error).filter(|_| settings.url.is_some());
        let (mut fault, needs_sign_in) = match (error, of_remote) {
            (ServiceError::McpError(ErrorData { code, message, data }), _) => {
                let data = data.map(|data| self.mask.value(&data).unwrap_or(data));
                return UpstreamError::Protocol(ErrorData::new(code, self.mask.text(&message), data));
            }
            (_, Some(trouble)) => (trouble.fault, trouble.needs_sign_in),
            (ServiceError::TransportClosed | ServiceError::TransportSend(_), _) => {
                let report = timeout(EXIT_GRACE * 4, self.exit_report.wait()).await.cloned().unwrap_or_default();
                (
                    Fault::new(
                        phrase!(server_ended, "it ended before it answered{report}", report),
                        phrase!(starts_at_next_call, "It starts again at the next call."),
                    ),
                    false,
                )
            }
            (error, _) => {
                let detail = Phrase::verbatim(clip(&self.mask.text(&error.to_string()), 500));
                (Fault::new(detail, phrase!(check_server, "Run `longleash mcp check {name}`.", name)), false)
            }
        };
        // Closing makes the next call open a new connection, which reads the server's secrets again.
        if needs_sign_in || !self.router.is_busy() {
            self.ended.cancel();
        }
        fault.detail = self.mask.phrase(&fault.detail);
        UpstreamError::Failed(RemoteError { fault, needs_sign_in })
    }
}
