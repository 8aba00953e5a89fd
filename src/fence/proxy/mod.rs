//! The only ways out of a fence. Their listening sockets are inside it, and are served from outside.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// What can be reached from inside a fence.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    pub session: String,
    /// The job that runs in this fence, if the session's agent doesn't.
    pub job: Option<String>,
    /// The agent's model, as `host` or `host:port`, where `*.` may stand for any subdomain. These are never asked about.
    pub model: Vec<String>,
    /// The ports of the computer's loopback that are open from inside.
    pub ports: Vec<u16>,
    /// The daemon's port. Only its MCP routes can be reached from inside.
    pub gateway: Option<u16>,
}

impl Network {
    /// The ports that have the same number inside as outside. The proxy gets any free one.
    pub(super) fn fixed_ports(&self) -> Vec<u16> {
        std::collections::BTreeSet::from_iter(self.ports.iter().copied().chain(self.gateway)).into_iter().collect()
    }
}

/// Serves until it is dropped, which also ends every connection.
pub async fn serve(network: Network, listeners: Vec<TcpListener>) {
    let mut tasks = JoinSet::new();
    for listener in listeners {
        let Some(port) = listener.local_addr().ok().map(|it| it.port()).filter(|it| network.fixed_ports().contains(it))
        else {
            continue;
        };
        tasks.spawn(async move {
            while let Ok((mut inside, _)) = listener.accept().await {
                tokio::spawn(async move {
                    let mut outside = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
                    tokio::io::copy_bidirectional(&mut inside, &mut outside).await
                });
            }
        });
    }
    tasks.join_all().await;
}
