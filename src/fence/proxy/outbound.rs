//! The HTTP proxy that every program in a fence is told to use. It serves `CONNECT` and plain HTTP.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode, Uri, header};
use tokio::net::TcpStream;

use super::destination::{Destination, address_of, host_of, is_private};
use super::exchange::{Reply, Stream, connect, forward, look_up, relay, serve_http};
use super::upstream::{UpstreamProxy, refused_with};
use super::{HostQuestion, Network, loopback};

/// How many of a name's private addresses the daemon is asked about.
const ADDRESSES: usize = 32;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Unreachable(#[from] io::Error),
}

/// The way to a destination that has been allowed.
enum Route {
    /// Only these addresses were checked, and a second lookup could give others.
    Direct(Vec<IpAddr>),
    Upstream(UpstreamProxy),
}

pub async fn serve(network: Arc<Network>, inside: TcpStream) {
    serve_http(inside, |request| handle(&network, request)).await;
}

async fn handle(network: &Arc<Network>, request: Request<Incoming>) -> io::Result<Reply> {
    let Some(destination) = destination_of(&request) else {
        let message = "This is the fence's proxy. Send it `CONNECT HOST:PORT`, or a request for a whole http:// URL.";
        return Ok(Reply::refusal(StatusCode::BAD_REQUEST, message));
    };
    // Some clients ignore NO_PROXY.
    if destination.is_localhost() && network.fixed_ports().contains(&destination.port) {
        let (network, port) = (network.clone(), destination.port);
        return match *request.method() {
            Method::CONNECT => Ok(Reply::tunnel(move |inside| loopback::serve(network, port, inside))),
            _ => loopback::pass_on(&network, port, addressed(request, &destination, false)?).await,
        };
    }
    Ok(pass_on(network, &destination, request).await.unwrap_or_else(|failure| match failure {
        Failure::Refused(message) => Reply::refusal(StatusCode::FORBIDDEN, &message),
        Failure::Unreachable(error) => Reply::refusal(
            StatusCode::BAD_GATEWAY,
            &format!("{destination} is allowed, but can't be reached: {error}."),
        ),
    }))
}

fn destination_of(request: &Request<Incoming>) -> Option<Destination> {
    let authority = request.uri().authority()?.as_str();
    match *request.method() {
        Method::CONNECT => Destination::parse(authority, None),
        // An upstream proxy would echo the request, with its own password in it.
        Method::TRACE => None,
        _ => Destination::parse(authority, Some(80)).filter(|_| request.uri().scheme_str() == Some("http")),
    }
}

async fn pass_on(network: &Network, destination: &Destination, request: Request<Incoming>) -> Result<Reply, Failure> {
    let is_tunnel = request.method() == Method::CONNECT;
    let outside: Box<dyn Stream> = match route(network, destination, is_tunnel).await? {
        Route::Direct(addresses) => Box::new(connect(&addresses, destination.port).await?),
        // Many proxies open tunnels only to port 443.
        Route::Upstream(proxy) if !is_tunnel && proxy.speaks_http() => {
            let mut request = addressed(request, destination, true)?;
            proxy.sign(&mut request);
            let reply = forward(request, proxy.connect().await?).await?;
            return match reply.status() {
                status @ StatusCode::PROXY_AUTHENTICATION_REQUIRED => Err(refused_with(status).into()),
                _ => Ok(reply),
            };
        }
        Route::Upstream(proxy) => proxy.tunnel(destination).await?,
    };
    if is_tunnel {
        return Ok(Reply::tunnel(|inside| relay(inside, outside)));
    }
    Ok(forward(addressed(request, destination, false)?, outside).await?)
}

/// A name is looked up only once it is allowed, because a lookup can carry data out too.
async fn route(network: &Network, destination: &Destination, is_tunnel: bool) -> Result<Route, Failure> {
    let ask = async |hosts| {
        let (session, job) = (network.session.clone(), network.job.clone());
        HostQuestion { session, job, hosts, port: destination.port }.ask(&network.daemon).await
    };
    let is_model = network.model.iter().any(|pattern| destination.matches(pattern));
    let mut known = destination.known_addresses();
    if !is_model {
        let hosts = known.as_deref().map_or_else(|| vec![destination.host.clone()], as_hosts);
        let allowed = ask(hosts).await.map_err(Failure::Refused)?;
        known = address_of(&allowed).map(|address| vec![address]);
    }
    if let Some(proxy) = network.upstream.choose(destination, is_tunnel) {
        return Ok(Route::Upstream(proxy));
    }
    if let Some(addresses) = known {
        return Ok(Route::Direct(addresses));
    }
    let found = look_up(&destination.host).await?;
    if let Some(addresses) = usable_unasked(&found, is_model) {
        return Ok(Route::Direct(addresses));
    }
    let refused = |message| Failure::Refused(format!("{} is not on the internet. {message}", destination.host));
    let allowed = ask(as_hosts(&found)).await.map_err(refused)?;
    Ok(Route::Direct(Vec::from_iter(address_of(&allowed))))
}

/// Those of an allowed name's addresses that need no rule of their own, if there are any.
fn usable_unasked(found: &[IpAddr], is_model: bool) -> Option<Vec<IpAddr>> {
    let usable = Vec::from_iter(found.iter().copied().filter(|address| is_model || !is_private(*address)));
    (!usable.is_empty()).then_some(usable)
}

fn as_hosts(addresses: &[IpAddr]) -> Vec<String> {
    addresses.iter().take(ADDRESSES).copied().map(host_of).collect()
}

/// Makes the request name only the host that was judged, as one server may serve many.
fn addressed<B>(mut request: Request<B>, destination: &Destination, is_for_proxy: bool) -> io::Result<Request<B>> {
    let host = if destination.port == 80 { destination.host.clone() } else { destination.to_string() };
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let origin = if is_for_proxy { format!("http://{host}") } else { String::new() };
    *request.uri_mut() = Uri::try_from(format!("{origin}{}{query}", request.uri().path())).map_err(io::Error::other)?;
    let headers = request.headers_mut();
    headers.insert(header::HOST, host.parse().map_err(io::Error::other)?);
    headers.remove(header::PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    Ok(request)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_names_addresses_the_private_ones_are_used_unasked_only_for_the_model() {
        let found = Vec::from_iter(["10.0.0.1", "93.184.216.34", "::1"].into_iter().filter_map(address_of));
        assert_eq!(usable_unasked(&found, false), Some(vec![found[1]]));
        assert_eq!(usable_unasked(&[found[0], found[2]], false), None);
        assert_eq!(usable_unasked(&found, true), Some(found));
    }
}
