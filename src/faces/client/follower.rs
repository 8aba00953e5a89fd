//! Reads one session's server-sent events, and resumes after the last event when the connection breaks.

use anyhow::Result;
use axum::body::Bytes;
use axum::http::Method;
use futures_util::StreamExt;
use hyper::body::Incoming;
use sse_stream::SseStream;
use tokio::time::{Instant, sleep};

use super::{Client, RECONNECT_WITHIN, RESTART_TAKES, RETRY_AFTER, is_final, segment};
use crate::model::event::{Event, Seq};

pub struct Follower {
    client: Client,
    session: String,
    after: Seq,
    /// The id of the database that `after` refers to. The daemon refuses to resume if it has another database.
    store: Option<String>,
    stream: Option<SseStream<Incoming>>,
    lost_at: Option<Instant>,
    revives: bool,
}

pub enum FollowerUpdate {
    Event(Box<Event>),
    Reconnected,
    /// An attempt to connect failed, and a later one may succeed.
    Unreachable,
}

impl Follower {
    pub(super) fn new(client: Client, session: &str, after: Seq) -> Self {
        Self { client, session: session.to_owned(), after, store: None, stream: None, lost_at: None, revives: false }
    }

    /// Makes [`Self::next`] start a daemon after a crash, for a caller whose turn has outlived the old one.
    pub fn reviving(self) -> Self {
        Self { revives: true, ..self }
    }

    /// Waits for the next event, and fails if the daemon is unreachable for longer than `RECONNECT_WITHIN`.
    /// Cancel safe, and may be called again after an error.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            match self.next_update().await? {
                FollowerUpdate::Event(event) => return Ok(*event),
                FollowerUpdate::Unreachable if self.revives && self.has_crashed() => {
                    self.client.ensure_daemon().await?
                }
                FollowerUpdate::Unreachable if self.is_long_lost() => self.connect().await?,
                FollowerUpdate::Unreachable | FollowerUpdate::Reconnected => {}
            }
        }
    }

    /// Like [`Self::next`], but reports each attempt to reconnect, and fails only if retrying cannot help.
    pub async fn next_update(&mut self) -> Result<FollowerUpdate> {
        loop {
            let Some(stream) = &mut self.stream else {
                let is_first = self.store.is_none();
                match self.connect().await {
                    Ok(()) if is_first => continue,
                    Ok(()) => return Ok(FollowerUpdate::Reconnected),
                    Err(error) if is_final(&error) => return Err(error),
                    Err(_) => return Ok(FollowerUpdate::Unreachable),
                }
            };
            let Some(Ok(message)) = stream.next().await else {
                self.stream = None;
                continue;
            };
            // Skips an event that does not parse, which is of a kind that only a newer daemon knows.
            if let Some(event) = message.data.and_then(|json| serde_json::from_str::<Event>(&json).ok()) {
                self.after = event.seq;
                return Ok(FollowerUpdate::Event(event.into()));
            }
        }
    }

    /// A daemon that was shut down has removed its contact file, and a service comes back by itself within moments.
    fn has_crashed(&self) -> bool {
        self.lost_at.is_some_and(|since| since.elapsed() > RESTART_TAKES)
            && self.client.home.contact().is_some()
            && self.client.contact().is_none()
    }

    fn is_long_lost(&self) -> bool {
        self.lost_at.is_some_and(|since| since.elapsed() > RECONNECT_WITHIN)
    }

    async fn connect(&mut self) -> Result<()> {
        if self.lost_at.is_some() {
            sleep(RETRY_AFTER * if self.is_long_lost() { 5 } else { 1 }).await;
        }
        self.lost_at.get_or_insert_with(Instant::now);
        let store = self.store.as_ref().map(|store| format!("&store={store}")).unwrap_or_default();
        let path = format!("/v1/stream?session={}&after={}{store}", segment(&self.session), self.after);
        let response = self.client.send_once(Method::GET, &path, Bytes::new()).await?;
        self.store = response.headers().get("longleash-store").and_then(|id| id.to_str().ok()).map(str::to_owned);
        (self.stream, self.lost_at) = (Some(SseStream::new(response.into_body())), None);
        Ok(())
    }
}
