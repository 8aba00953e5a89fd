//! The only ways out of a fence. Their listening sockets are inside it, and are served by the process that built it.
//!
//! `outbound` is the HTTP proxy. It asks the daemon about each host by a `question`, and may go through an `upstream`
//! proxy. `loopback` serves the ports that lead to this computer, and `exchange` carries the bytes for both.

mod destination;
mod exchange;
mod loopback;
mod outbound;
mod question;
mod upstream;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use destination::Destination;
pub use destination::{address_of, is_private};
use futures_util::future::join_all;
pub use question::{HostAnswer, HostQuestion};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use upstream::Upstream;

use crate::base::limits::FENCE_CONNECTIONS;

const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// What can be reached from inside a fence.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    pub session: String,
    /// The job that runs in this fence, if the session's agent doesn't.
    pub job: Option<String>,
    /// The agent's model, as `host` or `host:port`, where `*.` may stand for any subdomain. These are never asked about.
    /// With no port, only 80 and 443 are meant.
    pub model: Vec<String>,
    /// The ports of the computer's loopback that are open from inside.
    pub ports: Vec<u16>,
    /// The daemon's port. Only its MCP routes can be reached from inside.
    pub gateway: Option<u16>,
    /// The socket at which the daemon answers a [`HostQuestion`].
    pub daemon: PathBuf,
    pub upstream: Upstream,
}

impl Network {
    /// The ports that have the same number inside as outside. The proxy gets any free one.
    pub(super) fn fixed_ports(&self) -> Vec<u16> {
        // Clients don't use a proxy for a model on this computer.
        let models = self.model.iter().filter_map(|model| Destination::parse(model, None));
        let models = models.filter(Destination::is_localhost).map(|model| model.port);
        BTreeSet::from_iter(self.ports.iter().copied().chain(self.gateway).chain(models)).into_iter().collect()
    }
}

/// Serves until it is dropped, which also ends every connection.
pub async fn serve(network: Network, listeners: Vec<TcpListener>) {
    // Each connection takes up to three open files, and macOS allows 256 at first.
    let _ = crate::platform::allow_open_files((4 * FENCE_CONNECTIONS * listeners.len()) as u64);
    let network = Arc::new(network);
    join_all(listeners.into_iter().map(|listener| accept(&network, listener))).await;
}

async fn accept(network: &Arc<Network>, listener: TcpListener) {
    let port = listener.local_addr().ok().map(|it| it.port()).filter(|port| network.fixed_ports().contains(port));
    let mut connections = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept(), if connections.len() < FENCE_CONNECTIONS => accepted,
        };
        let Ok((inside, _)) = accepted else {
            // This process may have run out of open files, until another connection ends.
            tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
            continue;
        };
        let _ = inside.set_nodelay(true);
        match port {
            Some(port) => connections.spawn(loopback::serve(network.clone(), port, inside)),
            None => connections.spawn(outbound::serve(network.clone(), inside)),
        };
    }
}
