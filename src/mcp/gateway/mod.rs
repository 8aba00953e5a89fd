//! The gateway: each listed MCP server behind one gate, for clients and servers of either era.
//!
//! A token has a [`Line`], whose [`Upstream`] holds the [`Link`] to a process or a URL. "New" is revision 2026-07-28, and
//! "old" any with `initialize`.

#![expect(deprecated, reason = "sampling, roots and logging are relayed for those who still use them")]

mod cache;
mod connection;
mod error;
mod exchange;
mod flight;
mod folder;
mod gate;
mod handler;
mod handshake;
mod pipes;
mod process;
mod questions;
mod results;
mod router;
mod server;
mod subscriptions;
mod tools;
mod upstream;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use connection::Profile;
pub use error::Setback;
pub use handler::{Front, HungUp};
use parking_lot::Mutex;
pub use process::start as start_process;
use questions::Parking;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
pub use server::Means;
use server::Server;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
pub use upstream::Upstream;

use crate::access::Caller;
use crate::base::refusal::{Code, Refusal};
use crate::config::{Config, ServerSettings};
use crate::session::Sessions;
use crate::store::Store;

/// How long a client that is no session's agent may leave its MCP session unused.
const UNUSED_SESSION: std::time::Duration = std::time::Duration::from_secs(3600);

pub struct Gateway {
    pub means: Means,
    config: Arc<Config>,
    store: Store,
    sessions: Sessions,
    /// By name. Each is the upstream of all callers while its server is `shared`.
    servers: Mutex<HashMap<String, Arc<Upstream>>>,
    /// By the token's id.
    lines: Mutex<HashMap<String, Arc<Line>>>,
    closing: CancellationToken,
}

/// All that the gateway holds for one token, so that no other token can reach it.
pub struct Line {
    caller: Caller,
    own: Arc<Upstream>,
    shared: Arc<Upstream>,
    parking: Parking,
    /// Those of the old revisions, over HTTP.
    pub sessions: Arc<LocalSessionManager>,
    pub ended: CancellationToken,
    /// Its session hears once that the server doesn't start.
    failure_told: AtomicBool,
}

impl Line {
    /// Something of a tool as it was last listed.
    fn listed<T>(&self, name: &str, view: impl Fn(&tools::Listed) -> T) -> Option<T> {
        let mut links = [&self.own, &self.shared].into_iter().flat_map(|upstream| upstream.links());
        links.find_map(|link| link.tools.lock().as_ref()?.get(name).map(&view))
    }
}

impl Gateway {
    pub fn start(means: Means, store: Store, sessions: Sessions) -> Arc<Self> {
        let (config, closing) = (sessions.agents.config.clone(), CancellationToken::new());
        let changes = config.changed.subscribe();
        let (servers, lines) = Default::default();
        let gateway = Arc::new(Self { means, config, store, sessions, servers, lines, closing });
        tokio::spawn(gateway.clone().follow(changes));
        gateway
    }

    /// Ends the processes of a server that was removed or is started differently now.
    async fn follow(self: Arc<Self>, mut changes: watch::Receiver<()>) {
        while self.closing.run_until_cancelled(changes.changed()).await.is_some() {
            let settings = self.config.current();
            for (name, shared) in self.servers.lock().iter() {
                shared.server.adopt(settings.mcp.get(name.as_str()).cloned().unwrap_or_default());
            }
        }
    }

    pub fn settings(&self, name: &str) -> Result<Arc<ServerSettings>, Refusal> {
        self.config.current().mcp.get(name).cloned().ok_or_else(|| {
            let broken = self.config.error().map(|error| format!("The latest settings are not in force: {error}"));
            let fix = broken.unwrap_or_else(|| "`longleash mcp list` lists them.".into());
            Code::NotFound.because(format!("There is no MCP server {name:?}. {fix}"))
        })
    }

    /// Puts them in force too.
    fn settings_for(&self, line: &Line) -> Result<Arc<ServerSettings>, Refusal> {
        let (server, borrower) = (&line.own.server, line.caller.borrower.as_ref());
        let settings = self.settings(&server.name)?;
        if borrower.is_some_and(|it| !settings.is_for(&it.agent, &it.project)) {
            let message = format!("The MCP server {:?} is no longer for this agent or project.", server.name);
            return Err(Code::Forbidden.because(message));
        }
        server.adopt(settings.clone());
        Ok(settings)
    }

    /// Tells a server's clients to list its tools again.
    pub fn announce_tools(&self, name: &str) {
        self.servers.lock().get(name).inspect(|shared| shared.server.announce_tools());
    }

    /// How many of its processes or connections are up.
    pub fn running(&self, name: &str) -> usize {
        self.servers.lock().get(name).map_or(0, |shared| shared.server.running.len())
    }

    pub fn line(self: &Arc<Self>, caller: &Caller, name: &str) -> Result<Arc<Line>, Refusal> {
        if caller.confines.server.as_deref() != Some(name) {
            return Err(Code::Forbidden.because("This token is for another MCP server."));
        }
        let mut lines = self.lines.lock();
        if let Some(line) = lines.get(&caller.id) {
            return Ok(line.clone());
        }
        let settings = self.settings(name)?;
        let first = || Upstream::new(Server::new(name, settings, &self.means), None, true, self.closing.clone());
        let shared = self.servers.lock().entry(name.into()).or_insert_with(first).clone();
        let (ended, mut sessions) = (self.closing.child_token(), LocalSessionManager::default());
        sessions.session_config.keep_alive = caller.borrower.is_none().then_some(UNUSED_SESSION);
        // Clients from before 2025-11-25 fail on the empty event that would carry it.
        sessions.session_config.sse_retry = None;
        let folder = caller.borrower.as_ref().map(|borrower| borrower.cwd.clone());
        let line = Arc::new(Line {
            caller: caller.clone(),
            own: Upstream::new(shared.server.clone(), folder, false, ended.clone()),
            shared,
            parking: Parking::default(),
            sessions: sessions.into(),
            ended: ended.clone(),
            failure_told: false.into(),
        });
        lines.insert(caller.id.clone(), line.clone());
        let (gateway, caller) = (self.clone(), caller.clone());
        tokio::spawn(async move {
            ended.run_until_cancelled(caller.revoked.cancelled()).await;
            ended.cancel();
            gateway.lines.lock().remove(&caller.id);
        });
        Ok(line)
    }

    /// Returns once every server's processes are gone.
    pub async fn close(&self) {
        self.closing.cancel();
        self.means.close().await;
    }
}
