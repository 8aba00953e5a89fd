//! The proxy behind `longleash dev`. It forwards to a dev server, and adds the widget's script to each page.

mod csp;
mod inject;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::time::timeout;

use crate::base::daemon_log::log;
use crate::faces::client::Client;
use crate::faces::http::widget::sites::{KnownSite, NewSite};
use crate::network::is_local_name;
use crate::store::sites::Site;

/// Node closes an idle connection after 5 s, and a request sent at that moment would be lost.
const KEEP_IDLE: Duration = Duration::from_secs(2);
/// If the daemon takes longer than this, the page is served without the widget.
const DAEMON_TIMEOUT: Duration = Duration::from_secs(5);
const HOP_BY_HOP: [&str; 6] = ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

struct DevProxy {
    upstream: Authority,
    daemon: Client,
    site: Site,
    http: hyper_util::client::legacy::Client<HttpConnector, Body>,
}

pub fn proxy(upstream: Authority, daemon: Client, site: Site) -> Router {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let http =
        hyper_util::client::legacy::Client::builder(TokioExecutor::new()).pool_idle_timeout(KEEP_IDLE).build(connector);
    Router::new().fallback(forward).with_state(Arc::new(DevProxy { upstream, daemon, site, http }))
}

async fn forward(State(proxy): State<Arc<DevProxy>>, mut request: Request) -> Response {
    // Guards against DNS rebinding: any site can point its own name at 127.0.0.1, and then read the dev server.
    let host = text(request.headers(), header::HOST).to_ascii_lowercase();
    if !host.parse().is_ok_and(|host: Authority| is_local(&host)) {
        return (StatusCode::FORBIDDEN, format!("Open this at {}.\n", proxy.site.origin)).into_response();
    }
    let (destination, mode) = (text(request.headers(), "sec-fetch-dest"), text(request.headers(), "sec-fetch-mode"));
    // A navigation that a service worker forwards has the destination "empty".
    let is_navigation =
        (destination == "document" || destination == "empty" && mode == "navigate") && request.method() != Method::HEAD;
    let reads_korean = text(request.headers(), header::ACCEPT_LANGUAGE).starts_with("ko");
    let upgrade = request.headers().contains_key(header::UPGRADE).then(|| hyper::upgrade::on(&mut request));
    if upgrade.is_none() {
        remove(request.headers_mut(), &HOP_BY_HOP);
    }
    if is_navigation {
        // After a 304, the browser would use a cached page that may lack the script.
        remove(request.headers_mut(), &["if-none-match", "if-modified-since"]);
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    match Uri::builder().scheme("http").authority(proxy.upstream.clone()).path_and_query(path).build() {
        Ok(uri) => *request.uri_mut() = uri,
        Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    }

    let mut response = match proxy.http.request(request).await {
        Ok(response) => response.map(Body::new),
        Err(_) => return unreachable_page(&proxy.upstream, is_navigation, reads_korean),
    };
    if let Some(browser) = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
        let server = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            let (browser, server) = tokio::try_join!(browser, server).ok()?;
            tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(server)).await.ok()
        });
        return response;
    }
    remove(response.headers_mut(), &HOP_BY_HOP);
    if let Some(location) = proxy.redirected(text(response.headers(), header::LOCATION), &host) {
        response.headers_mut().insert(header::LOCATION, location);
    }
    if is_navigation
        && inject::is_page(&response)
        && let Some(script) = proxy.script_for(&host).await
    {
        return inject::add_script(response, &script);
    }
    response
}

impl DevProxy {
    /// Rewrites a redirect to the dev server so that it points at the proxy, which the browser would otherwise leave.
    fn redirected(&self, location: &str, host: &str) -> Option<HeaderValue> {
        let rest = location.strip_prefix("http://").or(location.strip_prefix("//"))?;
        let (named, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let named: Authority = named.parse().ok()?;
        let is_alias = is_local(&named) && is_local(&self.upstream) && named.port() == self.upstream.port();
        (named == self.upstream || is_alias).then(|| format!("http://{host}{rest}").parse().ok())?
    }

    /// The widget script's URL. It is not cached, because the page's host name and the daemon's port can both change.
    async fn script_for(&self, host: &str) -> Option<String> {
        let Site { agent, cwd, .. } = self.site.clone();
        let site = NewSite { origin: format!("http://{host}"), agent: Some(agent), cwd };
        let asked = timeout(DAEMON_TIMEOUT, self.daemon.post::<KnownSite>("/v1/widget/sites", &site)).await;
        let known = asked.context("The daemon doesn't answer").flatten();
        Some(known.inspect_err(|error| log(format_args!("This page has no widget. {error:#}"))).ok()?.script)
    }
}

fn is_local(authority: &Authority) -> bool {
    is_local_name(authority.host())
}

fn unreachable_page(upstream: &Authority, is_navigation: bool, reads_korean: bool) -> Response {
    // An authority cannot contain `<`, so `upstream` needs no HTML escaping.
    let (language, title, hint) = match reads_korean {
        true => (
            "ko",
            format!("{upstream}의 개발 서버가 응답하지 않습니다"),
            "서버를 시작하면 이 페이지가 자동으로 열립니다.",
        ),
        false => {
            ("en", format!("The dev server at {upstream} doesn't answer"), "Start it, and this page opens by itself.")
        }
    };
    if !is_navigation {
        return (StatusCode::BAD_GATEWAY, format!("{title}.\n")).into_response();
    }
    let page = format!(
        "<!doctype html><html lang={language}><meta name=color-scheme content='light dark'><title>{title}</title>\
         <body style='font:16px system-ui;max-width:36rem;margin:20vh auto;padding:1rem'><h1 style='font-size:1.3rem'>{title}</h1>\
         <p>{hint}</p><script>setTimeout(() => location.reload(), 1000)</script>"
    );
    (StatusCode::BAD_GATEWAY, [(header::CACHE_CONTROL, "no-store")], Html(page)).into_response()
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn remove(headers: &mut HeaderMap, names: &[&'static str]) {
    names.iter().for_each(|name| _ = headers.remove(HeaderName::from_static(name)));
}
