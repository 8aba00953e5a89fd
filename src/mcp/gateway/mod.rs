//! The gateway: a proxy in front of each MCP server in the settings. It decides and audits every tool call.
//!
//! MCP has two eras, and the gateway translates between them. "New" means revision 2026-07-28, in which every request
//! stands alone. "Old" means the earlier revisions, in which a client opens a session with `initialize`.
//!
//! A request passes through these files in order, and imports point the same way:
//!
//! 1. `handler` receives it from `rmcp`, with the state that `token` keeps for the caller's token.
//! 2. `gate` decides it, asks the user if need be, and stores it in the audit.
//! 3. `exchange` forwards it, and relays the server's progress and questions until there is a result.
//! 4. `upstream` picks a connection, or opens one with `handshake` and leaves it to a `supervisor`.
//! 5. `connection` sends it, and `router` matches the server's other messages to it.

#![expect(deprecated, reason = "sampling, roots and logging are relayed for those who still use them")]

mod cache;
mod connection;
mod error;
mod exchange;
mod fenced;
mod folder;
mod gate;
mod handler;
mod handshake;
mod http;
mod http_sessions;
mod lists;
mod notifications;
mod parking;
mod pending;
mod pipes;
mod process;
mod profile;
mod questions;
mod results;
mod router;
mod server;
mod streams;
mod subscriptions;
mod supervisor;
mod token;
mod tools;
mod upstream;

use std::collections::HashMap;
use std::sync::Arc;

pub use error::UpstreamError;
pub use exchange::SESSION_KEY;
use gate::Gate;
pub use gate::denied_by_user;
pub use handler::GatewayHandler;
pub use http::Disconnected;
use parking_lot::Mutex;
pub use process::start as start_process;
pub use profile::ClientProfile;
pub use server::ServerConnector;
use server::ServerState;
pub use token::TokenState;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
pub use upstream::Upstream;

use crate::access::Caller;
use crate::base::phrase::phrase;
use crate::base::refusal::{Code, Refusal};
use crate::config::ServerSettings;
use crate::session::Sessions;
use crate::store::Store;

pub struct Gateway {
    pub connector: ServerConnector,
    gate: Arc<Gate>,
    /// By server name, the upstream that all tokens use while that server is `shared`.
    servers: Mutex<HashMap<String, Arc<Upstream>>>,
    /// By token id.
    tokens: Mutex<HashMap<String, Arc<TokenState>>>,
    closing: CancellationToken,
}

impl Gateway {
    pub fn start(connector: ServerConnector, store: Store, sessions: Sessions) -> Arc<Self> {
        let changes = connector.agents.config.changed.subscribe();
        let (servers, tokens, closing) = Default::default();
        let gateway = Arc::new(Self { connector, gate: Gate { store, sessions }.into(), servers, tokens, closing });
        tokio::spawn(gateway.clone().follow_settings(changes));
        gateway
    }

    /// Applies each change of the settings, so that a server that was removed or reconfigured is stopped at once.
    async fn follow_settings(self: Arc<Self>, mut changes: watch::Receiver<()>) {
        while self.closing.run_until_cancelled(changes.changed()).await.is_some() {
            let settings = self.connector.agents.config.current();
            for (name, shared) in self.servers.lock().iter() {
                shared.server.apply_settings(settings.mcp.get(name.as_str()).cloned().unwrap_or_default());
            }
        }
    }

    pub fn settings(&self, name: &str) -> Result<Arc<ServerSettings>, Refusal> {
        self.connector.settings(name)
    }

    /// Tells a server's clients to list its tools again.
    pub fn announce_tools(&self, name: &str) {
        self.servers.lock().get(name).inspect(|shared| shared.server.announce_tools());
    }

    /// Ends a server's connections, so that the next ones are made with its secrets as they are now.
    pub fn reconnect(&self, name: &str) {
        self.servers.lock().get(name).inspect(|shared| shared.server.reconnect());
    }

    /// How many processes or connections of this server are running.
    pub fn running(&self, name: &str) -> usize {
        self.servers.lock().get(name).map_or(0, |shared| shared.server.running.len())
    }

    /// The state of the caller's token for the server `name`. It is created at first use, and dropped at revocation.
    pub fn token_state(self: &Arc<Self>, caller: &Caller, name: &str) -> Result<Arc<TokenState>, Refusal> {
        if caller.restrictions.server.as_deref() != Some(name) {
            return Err(
                Code::Forbidden.because(phrase!(token_for_other_server, "This token is for another MCP server."))
            );
        }
        if self.closing.is_cancelled() {
            return Err(Code::Unavailable
                .because(phrase!(stopping_no_call, "The daemon is stopping, so this call was not made. Try again.")));
        }
        let mut tokens = self.tokens.lock();
        if let Some(token) = tokens.get(&caller.id) {
            return Ok(token.clone());
        }
        let settings = self.settings(name)?;
        let first =
            || Upstream::new(ServerState::new(name, settings, &self.connector), None, true, self.closing.clone());
        let shared = self.servers.lock().entry(name.into()).or_insert_with(first).clone();
        let token =
            Arc::new(TokenState::new(caller.clone(), shared, self.gate.store.clone(), self.closing.child_token()));
        tokens.insert(caller.id.clone(), token.clone());
        let (gateway, caller, ended) = (self.clone(), caller.clone(), token.ended.clone());
        tokio::spawn(async move {
            ended.run_until_cancelled(caller.revoked.cancelled()).await;
            ended.cancel();
            gateway.tokens.lock().remove(&caller.id);
        });
        Ok(token)
    }

    /// A handler for one client of `token`. Cancelling `disconnected` withdraws that client's pending approvals.
    pub fn handler(&self, token: Arc<TokenState>, disconnected: CancellationToken) -> GatewayHandler {
        GatewayHandler::new(self.gate.clone(), token, disconnected)
    }

    /// Stops every server, and returns once their processes are gone.
    pub async fn close(&self) {
        self.closing.cancel();
        self.connector.close().await;
    }
}
