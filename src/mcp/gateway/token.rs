//! What the gateway keeps for each token.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tokio_util::sync::CancellationToken;

use super::connection::ServerConnection;
use super::parking::ParkedCalls;
use super::upstream::Upstream;
use crate::access::Caller;
use crate::base::refusal::{Code, Refusal};
use crate::config::ServerSettings;

/// How long an MCP session may stay unused, unless its client is the agent of a Longleash session.
const IDLE_SESSION_TIMEOUT: Duration = Duration::from_hours(1);

/// Each token has its own state, so that no token can reach another's MCP sessions, calls or processes.
pub struct TokenState {
    pub(super) caller: Caller,
    /// The upstream to use while the server is not `shared`.
    pub(super) own: Arc<Upstream>,
    pub(super) shared: Arc<Upstream>,
    pub(super) parked: ParkedCalls,
    /// The MCP sessions of old clients over HTTP.
    pub mcp_sessions: Arc<LocalSessionManager>,
    /// Cancelled when the token is revoked or the daemon stops.
    pub ended: CancellationToken,
    /// Whether the agent's session has had its one notice that the server doesn't start.
    pub(super) start_failure_reported: AtomicBool,
}

impl TokenState {
    pub(super) fn new(caller: Caller, shared: Arc<Upstream>, ended: CancellationToken) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = caller.token_session.is_none().then_some(IDLE_SESSION_TIMEOUT);
        // The retry interval is sent in an event with no data, on which clients from before 2025-11-25 fail.
        sessions.session_config.sse_retry = None;
        // `rmcp` keeps every result for this long, in case the client's connection dropped, and scans them all at each
        // message. Its default of a minute bounds neither their size nor their number. Clients retry after a second.
        sessions.session_config.completed_cache_ttl = Duration::from_secs(1);
        let folder = caller.token_session.as_ref().map(|token_session| token_session.cwd.clone());
        let own = Upstream::new(shared.server.clone(), folder, false, ended.clone());
        let (parked, start_failure_reported) = Default::default();
        Self { caller, own, shared, parked, mcp_sessions: sessions.into(), ended, start_failure_reported }
    }

    /// Reads the server's current settings, checks that this token may still use the server, and applies them.
    pub(super) fn refresh_settings(&self) -> Result<Arc<ServerSettings>, Refusal> {
        let server = &self.own.server;
        let settings = server.connector.settings(&server.name)?;
        if self.caller.token_session.as_ref().is_some_and(|it| !settings.is_for(&it.agent, &it.project)) {
            let message = format!("The MCP server {:?} is no longer for this agent or project.", server.name);
            return Err(Code::Forbidden.because(message));
        }
        server.apply_settings(settings.clone());
        Ok(settings)
    }

    /// The token's own connections, and then the shared ones.
    pub(super) fn connections(&self) -> impl Iterator<Item = Arc<ServerConnection>> {
        self.own.connections().into_iter().chain(self.shared.connections())
    }
}
