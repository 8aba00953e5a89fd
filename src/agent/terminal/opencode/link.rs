//! The socket that our two plugins connect to.
//!
//! Each has a key in a file, which it deletes as it loads, before the agent can run anything. Once both have connected the
//! socket is closed, so nothing that the agent's commands inherit or can read leads to it.

use std::path::Path;
use std::{fs, future, io};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;

use crate::base::random;
use crate::platform::{self, Socket, SocketListener};
use crate::rpc::peer::Peer;
use crate::rpc::wire::Incoming;

const MAX_UNIDENTIFIED: usize = 16;

pub struct Plugins {
    pub tui: Peer,
    pub server: Peer,
}

pub struct Listener {
    socket: SocketListener,
    tui_key: String,
    server_key: String,
    /// The answer to a plugin's `hello`. It holds the tokens of our MCP servers.
    settings: Value,
}

impl Listener {
    pub fn bind(folder: &Path, settings: Value) -> io::Result<Self> {
        let (tui_key, server_key) = (random::chars(32), random::chars(32));
        fs::write(folder.join("tui.key"), &tui_key)?;
        fs::write(folder.join("server.key"), &server_key)?;
        Ok(Self { socket: platform::listen(&folder.join("socket"))?, tui_key, server_key, settings })
    }

    pub async fn accept_both(self) -> Plugins {
        let (mut tui, mut server) = (None, None);
        let mut unidentified = FuturesUnordered::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = self.socket.accept(), if unidentified.len() < MAX_UNIDENTIFIED => {
                    unidentified.push(hello(stream));
                }
                Some(hello) = unidentified.next() => {
                    let Some((mut peer, id, key)) = hello else { continue };
                    let place = match key {
                        _ if key == self.tui_key && tui.is_none() => &mut tui,
                        _ if key == self.server_key && server.is_none() => &mut server,
                        _ => continue,
                    };
                    peer.respond(&id, Ok(self.settings.clone()));
                    *place = Some(peer);
                }
                () = let_through(server.as_mut()) => {}
            }
            match (tui, server) {
                (Some(tui), Some(server)) => return Plugins { tui, server },
                some => (tui, server) = some,
            }
        }
    }
}

/// Reads the first request of a connection, and returns its id and its key.
async fn hello(stream: Socket) -> Option<(Peer, Value, Value)> {
    let (input, output) = stream.into_split();
    let mut peer = Peer::new(input, output);
    let Incoming::Request { id, params, .. } = receive(&mut peer).await? else { return None };
    let key = serde_json::from_str::<Value>(params.get()).ok()?.get("key")?.clone();
    Some((peer, id, key))
}

/// The interface's plugin may never load, and OpenCode must then work as it does without us. This never ends.
async fn let_through(server: Option<&mut Peer>) {
    if let Some(server) = server {
        while let Some(message) = receive(server).await {
            if let Incoming::Request { id, .. } = message {
                server.respond(&id, Ok(Value::Null));
            }
        }
    }
    future::pending().await
}

/// The next message, or `None` once the plugin has gone. Cancel-safe.
pub async fn receive(peer: &mut Peer) -> Option<Incoming> {
    loop {
        if let Some(message) = peer.take() {
            return Some(message);
        } else if !peer.read().await {
            return peer.take();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    async fn greet(folder: &Path, key: &str) -> Option<(Peer, Value)> {
        let (input, output) = Socket::connect(folder.join("socket")).await.ok()?.into_split();
        let mut peer = Peer::new(input, output);
        peer.request("hello", &json!({"key": key}));
        let Incoming::Response(response) = receive(&mut peer).await? else { return None };
        Some((peer, response.outcome.ok()?))
    }

    #[tokio::test]
    async fn each_key_lets_in_one_plugin_and_then_the_socket_closes() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let accepting = tokio::spawn(Listener::bind(folder, json!("tokens")).unwrap().accept_both());
        let [tui, server] = ["tui.key", "server.key"].map(|name| fs::read_to_string(folder.join(name)).unwrap());

        assert!(greet(folder, "a guess").await.is_none());
        let (mut first, settings) = greet(folder, &server).await.unwrap();
        assert_eq!(settings, "tokens");
        assert!(greet(folder, &server).await.is_none());
        first.request("prompt", &json!({}));
        assert!(matches!(receive(&mut first).await, Some(Incoming::Response(_))), "a prompt must not wait for ever");

        let _second = greet(folder, &tui).await.unwrap();
        let _plugins = accepting.await.unwrap();
        assert!(Socket::connect(folder.join("socket")).await.is_err());
    }
}
