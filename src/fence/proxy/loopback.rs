//! The ports of the computer's loopback that are open from inside a fence.

use std::io;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};

use super::Network;
use super::destination::LOOPBACK;
use super::exchange::{Reply, Stream, connect, forward, relay, serve_http};

/// Serves one connection to a fixed port.
pub async fn serve(network: Arc<Network>, port: u16, inside: impl Stream) {
    if network.gateway == Some(port) {
        serve_http(inside, |request| pass_on(&network, port, request)).await;
    } else if let Ok(outside) = connect(&LOOPBACK, port).await {
        relay(inside, outside).await;
    }
}

/// Passes one request on to a fixed port. If nothing listens there, the client's connection is closed, which is what
/// a client that waits for the daemon to restart expects.
pub async fn pass_on(network: &Network, port: u16, request: Request<Incoming>) -> io::Result<Reply> {
    if network.gateway == Some(port) && !is_for_mcp(request.method(), request.uri().path()) {
        return Ok(Reply::refusal(StatusCode::FORBIDDEN, "Only the daemon's MCP routes can be reached from a fence."));
    }
    forward(request, connect(&LOOPBACK, port).await?).await
}

fn is_for_mcp(method: &Method, path: &str) -> bool {
    let is_name = |name: &str| !name.contains('/') && !name.starts_with('.');
    method != Method::CONNECT && (path == "/mcp" || path.strip_prefix("/mcp/").is_some_and(is_name))
}
