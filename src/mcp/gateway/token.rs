//! What the gateway keeps for each token.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::connection::ServerConnection;
use super::http_sessions::HttpSessions;
use super::parking::ParkedCalls;
use super::upstream::Upstream;
use crate::access::{Caller, TokenSession};
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::ServerSettings;
use crate::store::Store;

/// Each token has its own state, so that no token can reach another's MCP sessions, calls or processes.
pub struct TokenState {
    pub(super) caller: Caller,
    /// The upstream to use while the server is not `shared`.
    pub(super) own: Arc<Upstream>,
    pub(super) shared: Arc<Upstream>,
    pub(super) parked: ParkedCalls,
    /// The MCP sessions of old clients over HTTP.
    pub mcp_sessions: Arc<HttpSessions>,
    /// Cancelled when the token is revoked or the daemon stops.
    pub ended: CancellationToken,
    /// The session that has had its one notice that the server doesn't start.
    pub(super) start_failure_reported: Mutex<Option<String>>,
    /// Whether the server may be started on a fenced session's files. It is locked while the user is asked.
    pub(super) admitted: tokio::sync::Mutex<Option<Result<(), Refusal>>>,
}

impl TokenState {
    pub(super) fn new(caller: Caller, shared: Arc<Upstream>, store: Store, ended: CancellationToken) -> Self {
        let mcp_sessions = HttpSessions::new(&caller, store, ended.clone()).into();
        let own = Upstream::new(shared.server.clone(), None, false, ended.clone());
        let (parked, start_failure_reported, admitted) = Default::default();
        Self { caller, own, shared, parked, mcp_sessions, ended, start_failure_reported, admitted }
    }

    /// The session that holds the token now. The token's own server runs for that session's folder from here on.
    pub(super) fn follow_session(&self) -> Option<Arc<TokenSession>> {
        self.caller.token_session().inspect(|token_session| self.own.move_to(&token_session.cwd))
    }

    /// Reads the server's current settings, checks that this token may still use the server, and applies them.
    pub(super) fn refresh_settings(&self) -> Result<Arc<ServerSettings>, Refusal> {
        let server = &self.own.server;
        let settings = server.connector.settings(&server.name)?;
        if self.caller.token_session().is_some_and(|it| !settings.is_for(&it.agent, &it.project)) {
            let message = phrase!(
                server_not_for_session,
                "The MCP server {name:?} is no longer for this agent or project.",
                name = server.name
            );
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
