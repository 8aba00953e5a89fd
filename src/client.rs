//! A typed client of the API, for programs on this computer.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::body::Body;
use axum::http::{Method, Request, Response, header};
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, Lines};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::io::StreamReader;

use crate::api::Failure;
use crate::config::{Contact, Home};
use crate::event::{Event, Seq};
use crate::platform;
use crate::refusal::Refusal;

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// Long enough for a restart.
const RECONNECT_WITHIN: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    patience: Duration,
    http: hyper_util::client::legacy::Client<HttpConnector, Body>,
}

impl Client {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            patience: ANSWER_WITHIN,
            http: hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http(),
        }
    }

    /// For a request that starts an agent. The daemon bounds that by the user's own limits.
    pub fn patient(&self) -> Self {
        Self { patience: Duration::MAX, ..self.clone() }
    }

    /// Read anew each time, as a restart changes the token. A killed daemon's port may be anyone's by now.
    pub fn contact(&self) -> Option<Contact> {
        self.home.contact().filter(|contact| platform::identify(contact.pid).is_some())
    }

    /// The daemon's contact, if it answers to its token.
    pub async fn running(&self) -> Option<Contact> {
        let contact = self.contact()?;
        self.send(Method::GET, "/v1/sessions?limit=1", Body::empty()).await.ok().map(|_| contact)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        parse(self.send(Method::GET, path, Body::empty()).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        parse(self.send(Method::POST, path, serde_json::to_vec(body)?.into()).await?).await
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        let bytes = self.send(Method::GET, path, Body::empty()).await?.into_body().collect().await?.to_bytes();
        Ok(String::from_utf8(bytes.into())?)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.send(Method::DELETE, path, Body::empty()).await.map(drop)
    }

    /// A session's events after `after`, with no gap and no repeat, through restarts of the daemon.
    pub fn follow(&self, session: &str, after: Seq) -> Follower {
        Follower { client: self.clone(), session: session.to_owned(), after, store: None, lines: None, lost_at: None }
    }

    /// A refusal comes back as a [`Refusal`].
    async fn send(&self, method: Method, path: &str, body: Body) -> Result<Response<Body>> {
        let Some(contact) = self.contact() else { bail!("No daemon is running. Start one with `longleash`.") };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", contact.url))
            .header(header::AUTHORIZATION, format!("Bearer {}", contact.token))
            .header(header::CONTENT_TYPE, "application/json")
            .body(body)?;
        let silent = || format!("The daemon at {} (pid {}) doesn't answer", contact.url, contact.pid);
        let response =
            timeout(self.patience, self.http.request(request)).await.with_context(silent)?.with_context(silent)?;
        let response = response.map(Body::new);
        if !response.status().is_success() {
            return Err(parse::<Failure>(response).await?.error.into());
        }
        Ok(response)
    }
}

/// An empty body reads as `()`.
async fn parse<T: DeserializeOwned>(response: Response<Body>) -> Result<T> {
    let status = response.status();
    let bytes = response.into_body().collect().await?.to_bytes();
    serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes }).with_context(|| {
        format!("Can't read the daemon's answer ({status}). After an upgrade, run `longleash restart`")
    })
}

pub struct Follower {
    client: Client,
    session: String,
    after: Seq,
    store: Option<String>,
    lines: Option<Lines<Box<dyn AsyncBufRead + Send + Unpin>>>,
    lost_at: Option<Instant>,
}

impl Follower {
    /// Nothing is lost if the wait is given up, and it may be called again after an error.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            let Some(lines) = &mut self.lines else {
                self.connect().await?;
                continue;
            };
            let Ok(Some(line)) = lines.next_line().await else {
                self.lines = None;
                continue;
            };
            // An event of a kind that only a newer daemon knows is passed over.
            if let Some(event) = line.strip_prefix("data: ").and_then(|json| serde_json::from_str::<Event>(json).ok()) {
                self.after = event.seq;
                return Ok(event);
            }
        }
    }

    async fn connect(&mut self) -> Result<()> {
        if self.lost_at.is_some() {
            sleep(Duration::from_millis(200)).await;
        }
        let lost_at = *self.lost_at.get_or_insert_with(Instant::now);
        let store = self.store.as_ref().map(|store| format!("&store={store}")).unwrap_or_default();
        let path = format!("/v1/stream?session={}&after={}{store}", self.session, self.after);
        match self.client.send(Method::GET, &path, Body::empty()).await {
            Ok(response) => {
                self.store =
                    response.headers().get("longleash-store").and_then(|id| id.to_str().ok()).map(str::to_owned);
                let bytes = TryStreamExt::map_err(response.into_body().into_data_stream(), std::io::Error::other);
                let reader: Box<dyn AsyncBufRead + Send + Unpin> = Box::new(StreamReader::new(bytes));
                (self.lines, self.lost_at) = (Some(reader.lines()), None);
                Ok(())
            }
            Err(error) if is_final(&error) || lost_at.elapsed() > RECONNECT_WITHIN => Err(error),
            Err(_) => Ok(()),
        }
    }
}

/// A new daemon answers a moment before it has written its token.
fn is_final(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code != crate::refusal::Code::Unauthorized)
}

/// Text as one segment of a path.
pub fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}
