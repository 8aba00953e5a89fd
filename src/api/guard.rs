//! What every request passes through. Nothing is trusted for coming from loopback: tunnels and web pages arrive there too.

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Answer, App, State};
use crate::access::Caller;
use crate::refusal::Code;
use crate::remote::{is_loopback, is_own_address};
use crate::store::devices::Scope;

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const ALWAYS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Marks a request that came in on the LAN listener.
#[derive(Clone)]
pub struct OverLan;

pub async fn guard(app: State, mut request: Request, next: Next) -> Response {
    let mut response = match admit(&app, &mut request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in ALWAYS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn require(scopes: &[Scope], request: Request, next: Next) -> Answer<Response> {
    match request.extensions().get::<Caller>() {
        Some(caller) if scopes.contains(&caller.scope) => Ok(next.run(request).await),
        _ => Err(Code::Forbidden.because("This token's scope does not reach this route.")),
    }
}

fn admit(app: &App, request: &mut Request) -> Answer<()> {
    let over_lan = request.extensions().get::<OverLan>().is_some();
    let is_local = check_place(app, request.headers(), over_lan)?;
    let path = request.uri().path();
    if path.starts_with("/v1/") && path != "/v1/pair" {
        let caller = token(request.headers()).and_then(|token| app.access.identify(token));
        let caller = caller.filter(|caller| is_local || caller.scope != Scope::Owner).ok_or_else(|| {
            Code::Unauthorized
                .because("Send a valid token as `Authorization: Bearer TOKEN`. `longleash pair` adds a device.")
        })?;
        request.extensions_mut().insert(caller);
    }
    Ok(())
}

/// Refuses a foreign `Host` or `Origin`. True for a request made on this computer, by its loopback name.
fn check_place(app: &App, headers: &HeaderMap, over_lan: bool) -> Answer<bool> {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase());
    let named = text(header::HOST).unwrap_or_default();
    let foreign_host = || {
        Code::Forbidden.because(format!(
            "The Host {named:?} is not this daemon's. If it is your proxy or tunnel, set `public_url` under [server]."
        ))
    };
    let host: Authority = named.parse().map_err(|_| foreign_host())?;
    let is_direct = is_loopback(host.host()) || over_lan && is_own_address(host.host());
    if !is_direct && app.remote.public_url().is_none_or(|public| public.host != host.host()) {
        return Err(foreign_host());
    }

    let is_ours = |origin: &String| {
        let from = origin.strip_prefix(if over_lan { "https://" } else { "http://" }).and_then(|it| it.parse().ok());
        let is_alias =
            |from: &Authority| is_loopback(from.host()) && is_loopback(host.host()) && from.port() == host.port();
        is_direct && from.is_some_and(|from: Authority| from == host || is_alias(&from))
            || app.remote.public_url().is_some_and(|public| public.origin == *origin)
    };
    if let Some(origin) = text(header::ORIGIN).filter(|origin| !is_ours(origin)) {
        return Err(Code::Forbidden.because(format!("Pages from {origin:?} may not call this daemon.")));
    }
    Ok(!over_lan && is_loopback(host.host()))
}

fn token(headers: &HeaderMap) -> Option<&str> {
    if let Some(authorization) = headers.get(header::AUTHORIZATION) {
        let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("bearer") {
            return Some(token.trim());
        }
    }
    // A browser's WebSocket can set no header but this.
    let offers = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|offer| offer.to_str().ok());
    offers.flat_map(|offer| offer.split(',')).find_map(|protocol| protocol.trim().strip_prefix("bearer."))
}
