//! Serving connections. Those that have shown no token ("strangers") are limited in time and in number, and the oldest
//! is closed to make room for a new one. So strangers can neither exhaust the daemon nor keep its owner out.

use std::collections::{HashMap, VecDeque};
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::network::{ByteStream, Ingress, NewConnection};

/// After this time a stranger may only finish its current request. After twice this time it is disconnected.
const STRANGER_STAYS: Duration = Duration::from_secs(30);
const HEAD_BYTES: usize = 64 << 10;

/// What is known of a connection. Each of its requests carries this in its extensions.
#[derive(Clone)]
pub struct ConnectionState {
    pub way: Ingress,
    /// Cancelled once the connection has shown a token, or has closed.
    settled: CancellationToken,
    pushed_out: CancellationToken,
}

impl ConnectionState {
    pub fn mark_authenticated(&self) {
        self.settled.cancel();
    }

    /// Waits for `until`, but never returns if the connection shows a token first.
    async fn as_stranger(&self, until: impl Future) {
        if self.settled.run_until_cancelled(until).await.is_none() {
            std::future::pending().await
        }
    }
}

/// Returns once `ended` is cancelled and the last answer has gone out.
pub async fn serve(router: Router, mut arrivals: mpsc::Receiver<NewConnection>, ended: CancellationToken) {
    let (connections, mut strangers) = (TaskTracker::new(), HashMap::<Ingress, VecDeque<ConnectionState>>::new());
    while let Some(arrival) = ended.run_until_cancelled(arrivals.recv()).await.flatten() {
        let peer = ConnectionState {
            way: arrival.way,
            settled: CancellationToken::new(),
            pushed_out: CancellationToken::new(),
        };
        // Tunnels and proxies arrive on loopback too. Together these limits stay under macOS's 256 open files.
        let (waiting, most) =
            (strangers.entry(peer.way).or_default(), if peer.way == Ingress::Loopback { 128 } else { 64 });
        waiting.retain(|other| !other.settled.is_cancelled());
        if waiting.len() == most {
            waiting.pop_front().inspect(|oldest| oldest.pushed_out.cancel());
        }
        waiting.push_back(peer.clone());
        connections.spawn(attend(router.clone(), arrival, peer, ended.clone()));
    }
    drop(arrivals);
    connections.close();
    connections.wait().await;
}

async fn attend(
    router: Router,
    NewConnection { mut stream, tls, .. }: NewConnection,
    peer: ConnectionState,
    ended: CancellationToken,
) {
    let _left = peer.settled.clone().drop_guard();
    let serving = async {
        if let Some(tls) = tls {
            stream = Box::new(Box::pin(tls.accept(stream)).await.ok()?) as Box<dyn ByteStream>;
        }
        let routes = TowerToHyperService::new(router);
        let service = service_fn(|mut request| {
            request.extensions_mut().insert(peer.clone());
            routes.call(request)
        });
        let connection = http1::Builder::new().max_buf_size(HEAD_BYTES).serve_connection(TokioIo::new(stream), service);
        let mut connection = pin!(connection.with_upgrades());
        tokio::select! {
            _ = &mut connection => return None,
            () = ended.cancelled() => {}
            () = peer.as_stranger(sleep(STRANGER_STAYS)) => {}
        }
        connection.as_mut().graceful_shutdown();
        connection.await.ok()
    };
    tokio::select! {
        biased;
        _ = serving => {}
        () = peer.as_stranger(peer.pushed_out.cancelled()) => {}
        () = peer.as_stranger(sleep(STRANGER_STAYS * 2)) => {}
    }
}
