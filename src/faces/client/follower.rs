//! Following one session's events.

use anyhow::Result;
use axum::body::Bytes;
use axum::http::Method;
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, Lines};
use tokio::time::{Instant, sleep};
use tokio_util::io::StreamReader;

use super::{Client, RECONNECT_WITHIN, RETRY_AFTER, is_final, segment};
use crate::model::event::{Event, Seq};

pub struct Follower {
    client: Client,
    session: String,
    after: Seq,
    store: Option<String>,
    lines: Option<Lines<Box<dyn AsyncBufRead + Send + Sync + Unpin>>>,
    lost_at: Option<Instant>,
}

pub enum Heard {
    Event(Box<Event>),
    Reconnected,
    /// The daemon is still away.
    Nothing,
}

impl Follower {
    pub(super) fn new(client: Client, session: &str, after: Seq) -> Self {
        Self { client, session: session.to_owned(), after, store: None, lines: None, lost_at: None }
    }

    /// Nothing is lost if the wait is given up, and it may be called again after an error.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            match self.hear().await? {
                Heard::Event(event) => return Ok(*event),
                Heard::Nothing if self.is_long_lost() => self.connect().await?,
                Heard::Nothing | Heard::Reconnected => {}
            }
        }
    }

    /// The same, for one who waits as long as it takes. It fails only for good.
    pub async fn hear(&mut self) -> Result<Heard> {
        loop {
            let Some(lines) = &mut self.lines else {
                let is_first = self.store.is_none();
                match self.connect().await {
                    Ok(()) if is_first => continue,
                    Ok(()) => return Ok(Heard::Reconnected),
                    Err(error) if is_final(&error) => return Err(error),
                    Err(_) => return Ok(Heard::Nothing),
                }
            };
            let Ok(Some(line)) = lines.next_line().await else {
                self.lines = None;
                continue;
            };
            // An event of a kind that only a newer daemon knows is passed over.
            if let Some(event) = line.strip_prefix("data: ").and_then(|json| serde_json::from_str::<Event>(json).ok()) {
                self.after = event.seq;
                return Ok(Heard::Event(event.into()));
            }
        }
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
        let bytes = TryStreamExt::map_err(response.into_body().into_data_stream(), std::io::Error::other);
        let reader: Box<dyn AsyncBufRead + Send + Sync + Unpin> = Box::new(StreamReader::new(bytes));
        (self.lines, self.lost_at) = (Some(reader.lines()), None);
        Ok(())
    }
}
