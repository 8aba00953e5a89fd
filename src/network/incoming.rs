//! New connections from loopback, the LAN and the relay, in one form for the HTTP server.

use axum::serve::Listener;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;

use super::lan;

pub trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> ByteStream for T {}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ingress {
    Loopback,
    Lan,
    Relay,
}

pub struct NewConnection {
    pub stream: Box<dyn ByteStream>,
    pub way: Ingress,
    /// Set if the TLS handshake is still to be done.
    pub tls: Option<TlsAcceptor>,
}

/// Sends each connection of `socket` to `arrivals`, until the receiver is dropped.
pub async fn accept(
    mut socket: TcpListener,
    way: Ingress,
    tls: Option<TlsAcceptor>,
    arrivals: mpsc::Sender<NewConnection>,
) {
    while let Ok(room) = arrivals.reserve().await {
        tokio::select! {
            (stream, peer) = Listener::accept(&mut socket) => {
                // A router or a cloud network may forward traffic from the internet to a private address.
                if way == Ingress::Lan && !lan::is_private(peer.ip()) {
                    continue;
                }
                let _ = stream.set_nodelay(true);
                room.send(NewConnection { stream: Box::new(stream), way, tls: tls.clone() });
            }
            () = arrivals.closed() => {}
        }
    }
}
