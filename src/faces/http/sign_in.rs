//! Signing in to a remote MCP server.

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Html;
use axum::{Extension, Json};

use super::connections::ConnectionState;
use super::extract::{Id, Query};
use super::{ApiResult, App, State};
use crate::base::text::printable;
use crate::mcp::oauth::{Callback, Login};
use crate::network::Ingress;

#[utoipa::path(post, path = "/v1/mcp/servers/{name}/login", params(("name" = String, Path)),
    responses((status = 200, body = Login)))]
pub async fn log_in(
    app: State,
    Id(name): Id,
    Extension(peer): Extension<ConnectionState>,
    headers: HeaderMap,
) -> ApiResult<Json<Login>> {
    let settings = app.gateway.settings(&name)?;
    let redirect = format!("{}/oauth/callback", callback_origin(&app, &headers, peer.way == Ingress::Lan));
    app.dialer.log_in(&name, &settings, &redirect).await.map(Json)
}

#[utoipa::path(delete, path = "/v1/mcp/servers/{name}/login", params(("name" = String, Path)),
    responses((status = 204)))]
pub async fn log_out(app: State, Id(name): Id) -> ApiResult<StatusCode> {
    app.gateway.settings(&name)?;
    app.dialer.log_out(&name).await.map(|()| StatusCode::NO_CONTENT)
}

/// Answers once the sign-in has ended.
#[utoipa::path(get, path = "/v1/mcp/logins/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub async fn login_outcome(app: State, Id(id): Id) -> ApiResult<StatusCode> {
    app.dialer.logins.outcome(&id).await.map(|()| StatusCode::NO_CONTENT)
}

/// The browser returns here after a sign-in. It has no token, so the `state` parameter proves who began the sign-in.
#[utoipa::path(get, path = "/oauth/callback", params(Callback), security(()),
    responses((status = 200, content_type = "text/html", body = String), (status = 400, content_type = "text/html", body = String)))]
pub async fn oauth_callback(
    app: State,
    headers: HeaderMap,
    Query(answer): Query<Callback>,
) -> (StatusCode, Html<String>) {
    let outcome = app.dialer.logins.finish(answer, &app.config.current()).await;
    let is_korean = headers.get(header::ACCEPT_LANGUAGE).is_some_and(|wanted| wanted.as_bytes().starts_with(b"ko"));
    let (title, text) = match (&outcome, is_korean) {
        (Ok(name), false) => ("Signed in", format!("Your agents can now use {name}. You can close this page.")),
        (Ok(name), true) => {
            ("로그인했습니다", format!("이제 에이전트가 {name} 서버를 쓸 수 있습니다. 이 페이지는 닫아도 됩니다."))
        }
        (Err(refusal), true) => ("로그인하지 못했습니다", refusal.message.in_korean()),
        (Err(refusal), false) => ("Not signed in", refusal.to_string()),
    };
    let text = printable(&text).replace('&', "&amp;").replace('<', "&lt;");
    let page = format!(
        "<!doctype html><html lang=\"{}\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <meta name=\"color-scheme\" content=\"light dark\"><title>Longleash</title><main><h1>{title}</h1><p>{text}</p></main>",
        if is_korean { "ko" } else { "en" }
    );
    (if outcome.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, Html(page))
}

/// The origin at which the caller's browser reaches this daemon. The guard has already checked the `Host` header.
fn callback_origin(app: &App, headers: &HeaderMap, over_lan: bool) -> String {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.to_ascii_lowercase());
    let (origin, host) = (text(header::ORIGIN), text(header::HOST).and_then(|host| host.parse::<Authority>().ok()));
    let public = app.remote.public_urls().into_iter().find(|public| {
        let is_named =
            host.as_ref().is_some_and(|it| it.host() == public.host) || origin.as_ref() == Some(&public.origin);
        is_named && public.origin.starts_with("https:")
    });
    match (public, host) {
        (Some(public), _) => public.origin,
        (None, Some(host)) if over_lan => format!("https://{host}"),
        _ => format!("http://{}", app.remote.loopback),
    }
}
