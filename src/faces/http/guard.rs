//! The checks that every request passes: its `Host`, its `Origin` and its token. Coming from loopback earns no trust,
//! because tunnels and web pages connect there too.

use std::sync::Arc;

use axum::extract::{RawPathParams, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::connections::ConnectionState;
use super::{ApiResult, App, State, assets};
use crate::access::{Caller, device_name};
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::base::text::percent_decoded;
use crate::network::{Ingress, is_loopback, is_own_address};
use crate::store::devices::{self, Scope};

/// The page narrows `connect-src` to the computers that it has paired with, which only it knows.
pub const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; worker-src 'self'; style-src 'self'; \
    img-src 'self' data: blob:; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    connect-src 'self' https: wss: http://localhost:* ws://localhost:* http://127.0.0.1:* ws://127.0.0.1:*";
/// The routes that need no token, because they are how a client gets one.
const OPEN: [&str; 3] = ["/v1/pair", "/v1/widget/knock", "/v1/widget/claim"];
/// With the owner's token, this header names the program on whose behalf the request is made, percent-encoded.
pub const ACTING_FOR: &str = "longleash-for";
const FOR_OTHER_APPS: [(&str, &str); 6] = [
    ("access-control-allow-methods", "GET, POST, PUT, PATCH, DELETE"),
    ("access-control-allow-headers", "authorization, content-type, last-event-id"),
    ("access-control-allow-private-network", "true"),
    ("access-control-expose-headers", "longleash-store"),
    ("access-control-max-age", "7200"),
    ("vary", "Origin"),
];
const ALWAYS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The request's `Origin`, if that is another computer's app to which the owner has at some time consented.
#[derive(Clone)]
pub struct OtherApp(pub Option<String>);

pub async fn guard(app: State, mut request: Request, next: Next) -> Response {
    if assets::is_for_any_page(request.uri().path()) {
        request.headers_mut().remove(header::ORIGIN);
    }
    let way = request.extensions().get::<ConnectionState>().map_or(Ingress::Relay, |peer| peer.way);
    let mut response = match check_host_and_origin(&app, request.headers(), way) {
        Ok((is_local, other)) => admit(&app, request, next, is_local, other).await,
        Err(refusal) => refusal.into_response(),
    };
    // A response with its own content security policy, such as the widget's panel, says there who may frame it.
    if !response.headers().contains_key(header::CONTENT_SECURITY_POLICY) {
        response.headers_mut().insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    }
    for (name, value) in ALWAYS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn require(scopes: &[Scope], request: Request, next: Next) -> ApiResult<Response> {
    match request.extensions().get::<Caller>() {
        Some(caller) if scopes.contains(&caller.scope) => Ok(next.run(request).await),
        _ => Err(Code::Forbidden.because(phrase!(out_of_scope, "This token's scope does not reach this route."))),
    }
}

/// Refuses a widget's token on a route whose `{id}` is a session that the widget didn't start.
pub async fn require_holder(parameters: RawPathParams, request: Request, next: Next) -> ApiResult<Response> {
    let (extensions, id) = (request.extensions(), parameters.iter().find(|(name, _)| *name == "id"));
    if let Some(((app, caller), (_, id))) = extensions.get::<Arc<App>>().zip(extensions.get()).zip(id) {
        app.sessions.check_holder(caller, id)?;
        return Ok(next.run(request).await);
    }
    Err(Code::Forbidden.because(phrase!(out_of_scope, "This token's scope does not reach this route.")))
}

async fn admit(
    app: &Arc<App>,
    mut request: Request,
    next: Next,
    is_local: bool,
    OtherApp(other): OtherApp,
) -> Response {
    let path = request.uri().path();
    let needs_token =
        (path.starts_with("/v1/") || path == "/mcp" || path.starts_with("/mcp/")) && !OPEN.contains(&path);
    let caller = token(request.headers()).filter(|_| needs_token).and_then(|token| app.access.identify(token));
    let mut response = match caller.filter(|caller| is_local || caller.scope != Scope::Owner) {
        _ if other.is_some() && request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        // A revoked app reaches no route. It must be able to read this error, so that it knows to delete its data.
        _ if other.as_deref().is_some_and(|origin| !app.access.consents_to(origin)) => Code::Unauthorized
            .because(phrase!(app_revoked, "This app's devices were revoked. `longleash pair --app ORIGIN` adds one."))
            .into_response(),
        None if needs_token => Code::Unauthorized
            .because(phrase!(
                send_a_token,
                "Send a valid token as `Authorization: Bearer TOKEN`. `longleash pair` adds a device."
            ))
            .into_response(),
        caller => {
            if let Some(mut caller) = caller {
                request.extensions().get().inspect(|peer: &&ConnectionState| peer.mark_authenticated());
                let acting_for = request.headers().get(ACTING_FOR).filter(|_| caller.scope == Scope::Owner);
                let name = acting_for.and_then(|name| device_name(&percent_decoded(name.to_str().ok()?)).ok());
                caller.name = name.unwrap_or(caller.name);
                request.extensions_mut().insert(caller);
                request.extensions_mut().insert(app.clone());
            }
            request.extensions_mut().insert(OtherApp(other.clone()));
            next.run(request).await
        }
    };
    if let Some(origin) = other.and_then(|origin| origin.parse().ok()) {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        FOR_OTHER_APPS.into_iter().for_each(|(name, value)| _ = headers.append(name, HeaderValue::from_static(value)));
    }
    response
}

/// Refuses a foreign `Host` or `Origin`. The flag is true for a request from this computer to a loopback name.
fn check_host_and_origin(app: &App, headers: &HeaderMap, way: Ingress) -> ApiResult<(bool, OtherApp)> {
    let over_lan = way == Ingress::Lan;
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase());
    let named = text(header::HOST).unwrap_or_default();
    let foreign_host = || {
        Code::Forbidden.because(phrase!(
            foreign_host,
            "The Host {named:?} is not this daemon's. If it is your proxy or tunnel, set `public_url` under [server].",
            named
        ))
    };
    let host: Authority = named.parse().map_err(|_| foreign_host())?;
    let is_direct = way != Ingress::Relay && is_loopback(host.host()) || over_lan && is_own_address(host.host());
    if !is_direct && app.remote.public_urls().iter().all(|public| public.host != host.host()) {
        return Err(foreign_host());
    }

    let is_ours = |origin: &String| {
        let from = origin.strip_prefix(if over_lan { "https://" } else { "http://" }).and_then(|it| it.parse().ok());
        let is_alias =
            |from: &Authority| is_loopback(from.host()) && is_loopback(host.host()) && from.port() == host.port();
        is_direct && from.is_some_and(|from: Authority| from == host || is_alias(&from))
            || app.remote.public_urls().iter().any(|public| public.origin == *origin)
    };
    let has_paired = |origin: &str| app.store.read_inline(|db| devices::has_paired_from(db, origin)).unwrap_or(false);
    let other = text(header::ORIGIN).filter(|origin| !is_ours(origin));
    if let Some(origin) = other.as_ref().filter(|origin| !app.access.consents_to(origin) && !has_paired(origin)) {
        return Err(Code::Forbidden.because(phrase!(
            foreign_origin,
            "Pages from {origin:?} may not call this daemon.",
            origin
        )));
    }
    Ok((way == Ingress::Loopback && is_loopback(host.host()), OtherApp(other)))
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
