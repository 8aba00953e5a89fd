//! A typed client of the API, for programs on this computer.

mod follower;
pub mod launch;

use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use axum::http::{Method, Request, Response, header};
pub use follower::{Follower, FollowerUpdate};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::upgrade::Upgraded;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use crate::base::daemon_log::log;
use crate::base::refusal::{Code, Refusal};
use crate::config::{DaemonContact, Home};
use crate::faces::http::approvals::ApprovalList;
use crate::faces::http::{ACTING_FOR, Failure};
use crate::model::event::Seq;
use crate::platform;
use crate::store::approvals::Approval;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// How long to keep retrying, which is long enough for the daemon to restart.
const RECONNECT_WITHIN: Duration = Duration::from_secs(30);
/// A daemon that has been gone for longer than this is not restarting, so a new one is started.
const RESTART_TAKES: Duration = Duration::from_secs(3);
const RETRY_AFTER: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    timeout: Duration,
    retries: bool,
    starts_daemon: bool,
    acting_for: Option<String>,
    /// The daemon's URL and a token, in place of those in `daemon.json`.
    given: Option<(String, String)>,
    http: hyper_util::client::legacy::Client<HttpConnector, Body>,
}

impl Client {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            timeout: REQUEST_TIMEOUT,
            retries: false,
            starts_daemon: false,
            acting_for: None,
            given: None,
            http: hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http(),
        }
    }

    /// A client for inside a fence, where `daemon.json` can't be read.
    pub fn at(&self, url: String, token: String) -> Self {
        Self { given: Some((url, token)), ..self.clone() }
    }

    /// A client with no timeout, for slow requests such as starting an agent. The daemon applies the user's limits.
    pub fn without_timeout(&self) -> Self {
        Self { timeout: Duration::MAX, ..self.clone() }
    }

    /// A client for a long-running program: it retries while the daemon restarts, and starts one if none comes back.
    pub async fn persistent(&self) -> Self {
        // A failure is only logged: each request fails for the same reason, and its caller can show that.
        self.ensure_daemon().await.unwrap_or_else(|error| log(format_args!("{error:#}")));
        Self { starts_daemon: true, ..self.retrying() }
    }

    /// A client that retries while the daemon restarts, and never starts one.
    pub fn retrying(&self) -> Self {
        Self { retries: true, ..self.clone() }
    }

    /// A client whose actions are recorded with `name` as `by`, instead of the terminal's name.
    pub fn acting_for(&self, name: &str) -> Self {
        Self { acting_for: Some(segment(&crate::base::text::clip(name, 100)).to_string()), ..self.clone() }
    }

    /// The daemon's address and token, read each time because a restart changes the token. `None` if its process is
    /// gone, because another program may have taken the port.
    pub fn contact(&self) -> Option<DaemonContact> {
        self.home.contact().filter(|contact| platform::identify(contact.pid).is_some())
    }

    /// Like [`Self::contact`], but also checks that the daemon answers and accepts the token.
    pub async fn running(&self) -> Option<DaemonContact> {
        let contact = self.contact()?;
        self.send_once(Method::GET, "/v1/sessions?limit=1", Bytes::new()).await.ok().map(|_| contact)
    }

    /// Starts a daemon, unless one is running.
    pub async fn ensure_daemon(&self) -> Result<()> {
        if self.running().await.is_some() { Ok(()) } else { launch::start_daemon(self).await }
    }

    /// The approvals and questions that wait for an answer.
    pub async fn approvals(&self) -> Result<Vec<Approval>> {
        Ok(self.get::<ApprovalList>("/v1/approvals").await?.approvals)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        parse(self.send(Method::GET, path, Bytes::new()).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.upload(path, serde_json::to_vec(body)?).await
    }

    pub async fn upload<T: DeserializeOwned>(&self, path: &str, bytes: Vec<u8>) -> Result<T> {
        parse(self.send(Method::POST, path, bytes.into()).await?).await
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        let bytes = self.send(Method::GET, path, Bytes::new()).await?.into_body().collect().await?.to_bytes();
        Ok(String::from_utf8(bytes.into())?)
    }

    pub async fn patch(&self, path: &str, body: &impl Serialize) -> Result<()> {
        self.send(Method::PATCH, path, serde_json::to_vec(body)?.into()).await.map(drop)
    }

    /// Like [`Self::patch`], for a route that answers with what it has changed.
    pub async fn patched<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        parse(self.send(Method::PATCH, path, serde_json::to_vec(body)?.into()).await?).await
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.send(Method::DELETE, path, Bytes::new()).await.map(drop)
    }

    /// Upgrades a request for a gateway route to a connection that carries JSON-RPC, one message per line.
    pub async fn lines(&self, url: &str, token: &str) -> Result<TokioIo<Upgraded>> {
        let request = Request::get(url)
            .header(header::AUTHORIZATION, format!("Bearer {token}"))
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, crate::faces::http::gateway::LINES);
        let response = self.http.request(request.body(Body::empty())?).await;
        let response = response.with_context(|| format!("No daemon answers at {url}. Start one with `longleash`"))?;
        if !response.status().is_informational() {
            return Err(parse::<Failure>(response).await?.error.into());
        }
        Ok(TokioIo::new(hyper::upgrade::on(response).await?))
    }

    pub fn follow(&self, session: &str, after: Seq) -> Follower {
        Follower::new(self.clone(), session, after)
    }

    async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Response<Incoming>> {
        let began = Instant::now();
        loop {
            match self.send_once(method.clone(), path, body.clone()).await {
                Err(error) if self.retries && !is_final(&error) && began.elapsed() < RECONNECT_WITHIN => {}
                outcome => return outcome,
            }
            if began.elapsed() > RESTART_TAKES && self.contact().is_none() && self.starts_daemon {
                self.ensure_daemon().await?;
            }
            sleep(RETRY_AFTER).await;
        }
    }

    /// Sends a request without retrying. An error response becomes a [`Refusal`].
    async fn send_once(&self, method: Method, path: &str, body: Bytes) -> Result<Response<Incoming>> {
        let (url, token, pid) = match self.given.clone() {
            Some((url, token)) => (url, token, String::new()),
            None => {
                let contact = self.contact().context("No daemon is running. Start one with `longleash`.")?;
                (contact.url, contact.token, format!(" (pid {})", contact.pid))
            }
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("{url}{path}"))
            .header(header::AUTHORIZATION, format!("Bearer {token}"))
            .header(header::CONTENT_TYPE, "application/json");
        let request =
            self.acting_for.iter().fold(request, |request, name| request.header(ACTING_FOR, name)).body(body.into())?;
        let silent = || format!("The daemon at {url}{pid} doesn't answer");
        let response =
            timeout(self.timeout, self.http.request(request)).await.with_context(silent)?.with_context(silent)?;
        if !response.status().is_success() {
            return Err(parse::<Failure>(response).await?.error.into());
        }
        Ok(response)
    }
}

/// Parses a JSON response. An empty body parses as `()`.
async fn parse<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T> {
    let status = response.status();
    let bytes = response.into_body().collect().await?.to_bytes();
    serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes }).with_context(|| {
        format!("Can't read the daemon's answer ({status}). After an upgrade, run `longleash restart`")
    })
}

/// Whether retrying cannot help. `Unavailable` comes from a daemon that is stopping, and `Unauthorized` from a new
/// one that has not written its token yet, so both are retried.
fn is_final(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| !matches!(refusal.code, Code::Unauthorized | Code::Unavailable))
}

/// Percent-encodes text for use as a path segment or a query value.
pub fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}
