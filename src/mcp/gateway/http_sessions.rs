//! One token's MCP sessions, which old clients have over HTTP. Each is stored, because Gemini CLI never opens another
//! after the daemon has forgotten its first.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionManager, LocalSessionManagerError, SessionError,
};
use rmcp::transport::streamable_http_server::session::{RestoreOutcome, ServerSseMessage, SessionId, SessionManager};
use rmcp::{ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use super::streams::{EventStreams, LastEvent, lost};
use crate::access::Caller;
use crate::mcp::wire::setup::ClientSetup;
use crate::store::{self, Batch, MustSurvive, Store, mcp_clients};

/// How long an MCP session may stay unused, unless its client is the agent of a Longleash session.
const IDLE_SESSION_TIMEOUT: Duration = Duration::from_hours(1);

type Result<T> = std::result::Result<T, LocalSessionManagerError>;
type Events = Pin<Box<dyn Stream<Item = ServerSseMessage> + Send + Sync>>;

pub struct HttpSessions {
    live: LocalSessionManager,
    streams: EventStreams,
    store: Store,
    token: String,
    /// Held while a session is restored, so that no request reaches it before its handshake does.
    restoring: Arc<Mutex<()>>,
    ended: CancellationToken,
}

impl HttpSessions {
    pub(super) fn new(caller: &Caller, store: Store, ended: CancellationToken) -> Self {
        let (mut live, is_agent) = (LocalSessionManager::default(), caller.token_session().is_some());
        live.session_config.keep_alive = (!is_agent).then_some(IDLE_SESSION_TIMEOUT);
        // This makes `rmcp` begin each response with an empty event. `EventStreams` decides who gets it.
        live.session_config.sse_retry = Some(Duration::ZERO);
        // `rmcp` keeps every result for this long, in case the client's connection dropped, and scans them all at each
        // message. Its default of a minute bounds neither their size nor their number. Clients retry after a second.
        live.session_config.completed_cache_ttl = Duration::from_secs(1);
        let (streams, token) = (EventStreams::new(is_agent), caller.id.clone());
        Self { live, streams, store, token, restoring: Arc::default(), ended }
    }

    pub async fn count(&self) -> usize {
        self.live.sessions.read().await.len()
    }

    /// Brings the session back if this token opened it at an earlier daemon.
    pub async fn restore<H: ServerHandler>(
        self: &Arc<Self>,
        id: &str,
        handler: impl FnOnce() -> H,
    ) -> store::Result<()> {
        let restoring = self.restoring.clone().lock_owned().await;
        if self.live.sessions.read().await.contains_key(id) {
            return Ok(());
        }
        if let Some(setup) = self.store.read_inline(|db| mcp_clients::setup(db, &self.token, id))? {
            // In a task of its own, the handshake is completed even if this client hangs up.
            let replay = self.clone().replay(id.into(), serde_json::from_str(&setup)?, handler(), restoring);
            let _ = tokio::spawn(replay).await;
        }
        Ok(())
    }

    async fn replay(
        self: Arc<Self>,
        id: SessionId,
        setup: ClientSetup,
        handler: impl ServerHandler,
        restoring: OwnedMutexGuard<()>,
    ) -> Option<()> {
        let mut messages = setup.replay().into_iter().filter_map(|it| serde_json::from_str(&it.to_string()).ok());
        let (initialize, initialized) = (messages.next()?, messages.next()?);
        let RestoreOutcome::Restored(transport) = self.live.restore_session(id.clone()).await.ok()? else {
            return None;
        };
        let (sessions, served) = (self.clone(), id.clone());
        tokio::spawn(async move {
            if let Ok(service) = handler.serve_with_ct(transport, sessions.ended.child_token()).await {
                let _ = service.waiting().await;
            }
            sessions.close_session(&served).await
        });
        self.live.initialize_session(&id, initialize).await.ok()?;
        self.live.accept_message(&id, initialized).await.ok()?;
        drop(restoring);
        for request in messages {
            self.live.create_stream(&id, request).await.ok()?.count().await;
        }
        self.write(&id, |batch, token, id| mcp_clients::change_session(batch, token, id, Ok)).await.ok()
    }

    /// This goes by the handshake, because Gemini CLI sends no `MCP-Protocol-Version` header.
    fn takes_empty_event(&self, id: &str) -> bool {
        let stored = self.store.read_inline(|db| mcp_clients::setup(db, &self.token, id)).ok().flatten();
        let setup = stored.and_then(|json| serde_json::from_str::<ClientSetup>(&json).ok()).unwrap_or_default();
        setup.version() >= Some(ProtocolVersion::V_2025_11_25.as_str())
    }

    async fn write(
        &self,
        id: &SessionId,
        work: impl FnOnce(&Batch, &str, &str) -> store::Result<()> + Send + 'static,
    ) -> store::Result<()> {
        let (token, id) = (self.token.clone(), id.clone());
        self.store.write(MustSurvive::Kill, move |batch| work(batch, &token, &id)).await
    }
}

/// A session that can't be stored, as on a full disk, still works until the daemon ends.
impl SessionManager for HttpSessions {
    type Error = LocalSessionManagerError;
    type Transport = <LocalSessionManager as SessionManager>::Transport;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport)> {
        self.live.create_session().await
    }

    async fn initialize_session(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<ServerJsonRpcMessage> {
        let mut setup = ClientSetup::default();
        setup.note("initialize", &json!(message)["params"]);
        let (response, setup) = (self.live.initialize_session(id, message).await?, json!(setup).to_string());
        if matches!(response, JsonRpcMessage::Response(_)) {
            let _ = self.write(id, move |batch, token, id| mcp_clients::add_session(batch, token, id, &setup)).await;
        }
        Ok(response)
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool> {
        self.live.has_session(id).await
    }

    async fn close_session(&self, id: &SessionId) -> Result<()> {
        // A stopping daemon closes every session too. The row goes first, or a request could restore the session.
        let is_over = !self.ended.is_cancelled() && self.has_session(id).await?;
        let removed = if is_over { self.write(id, mcp_clients::remove_session).await } else { Ok(()) };
        self.live.close_session(id).await?;
        Ok(removed.map_err(|error| SessionError::Io(io::Error::other(error.to_string())))?)
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        let mut request_id = None;
        if let JsonRpcMessage::Request(request) = &message {
            request_id = Some(request.id.clone());
            if ClientSetup::is_changed_by(request.request.method()) {
                let (method, params) = (request.request.method().to_owned(), json!(request)["params"].take());
                let change = move |stored: String| {
                    let mut setup: ClientSetup = serde_json::from_str(&stored)?;
                    setup.note(&method, &params);
                    Ok(json!(setup).to_string())
                };
                let _ = self.write(id, |batch, token, id| mcp_clients::change_session(batch, token, id, change)).await;
            }
        }
        let events: Events = Box::pin(self.live.create_stream(id, message).await?);
        Ok(self.streams.of_request(request_id, &|| self.takes_empty_event(id), events).await)
    }

    async fn accept_message(&self, id: &SessionId, mut message: ClientJsonRpcMessage) -> Result<()> {
        self.streams.unlabel(&mut message);
        self.live.accept_message(id, message).await
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        Ok(self.streams.labelled(None, self.live.create_standalone_stream(id).await?))
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        let LastEvent { own_id, awaited } = self.streams.last_event(&last_event_id);
        let resumed = match own_id {
            Some(own_id) => Some(self.live.resume(id, own_id).await),
            None => None,
        };
        let events: Events = match (resumed, &awaited) {
            (Some(Ok(events)), _) => Box::pin(events),
            (_, Some(request)) => Box::pin(stream::iter(lost(request))),
            (Some(Err(error)), None) => return Err(error),
            (None, None) => Box::pin(self.live.create_standalone_stream(id).await?),
        };
        Ok(self.streams.labelled(awaited, events))
    }
}
