//! Following the log. Each viewer reads from its own position, so a slow one needs no buffer and delays nobody.

use std::convert::Infallible;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::sync::watch;
use utoipa::IntoParams;

use super::events::check_session;
use super::extract::Query;
use super::{ApiResult, App, State};
use crate::access::Caller;
use crate::base::limits;
use crate::base::phrase::phrase;
use crate::base::refusal::Code;
use crate::model::event::{Event, Fact, Seq};
use crate::store::log::{self, StoredEvent};
use crate::store::sessions;

/// Proxies close a connection that is quiet for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
pub const SERVER_SENT: [(&str, &str); 2] = [("content-type", "text/event-stream"), ("x-accel-buffering", "no")];
/// A client sends nothing but `ping`.
const CLIENT_FRAME_BYTES: usize = 1024;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StreamQuery {
    after: Option<u64>,
    /// The session to follow. Without it, the stream has every session's events, except those of type `update`.
    session: Option<String>,
    /// The id of the database that `after` came from. If the daemon has another now, the request is refused.
    store: Option<String>,
}

#[utoipa::path(
    get, path = "/v1/stream", params(StreamQuery),
    responses((status = 200, body = Event, content_type = "text/event-stream"))
)]
pub async fn stream(
    app: State,
    caller: Caller,
    Query(start): Query<StreamQuery>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<Response> {
    if start.store.is_some_and(|store| store != app.store.id()) {
        return Err(Code::OtherStore
            .because(phrase!(other_store, "The daemon has another database now. Drop your cursor, and read again.")));
    }
    if let Some(session) = &start.session {
        app.sessions.check_holder(&caller, session)?;
        check_session(&app, session).await?;
    } else if caller.holder().is_some() {
        return Err(Code::Forbidden
            .because(phrase!(name_own_session, "This token follows only its own sessions. Name one as `session`.")));
    }
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let cursor = Cursor::new(app.0.clone(), caller, start.session, resumed.or(start.after).unwrap_or(0));
    let response = match upgrade {
        Ok(upgrade) => upgrade
            .protocols(["longleash"])
            .read_buffer_size(CLIENT_FRAME_BYTES)
            .max_frame_size(CLIENT_FRAME_BYTES)
            .max_message_size(CLIENT_FRAME_BYTES)
            .on_upgrade(async |socket| drop(to_socket(cursor, socket).await)),
        Err(_) => server_sent(cursor),
    };
    Ok(([("longleash-store", app.store.id().to_owned())], response).into_response())
}

pub struct Cursor {
    app: Arc<App>,
    caller: Caller,
    session: Option<String>,
    after: Seq,
    changes: watch::Receiver<()>,
    is_behind: bool,
}

impl Cursor {
    pub fn new(app: Arc<App>, caller: Caller, session: Option<String>, after: Seq) -> Self {
        Self { changes: app.store.watch(session.clone()), session, after, is_behind: true, caller, app }
    }

    /// The same as [`Self::next`], parsed.
    pub async fn facts(&mut self) -> Option<Vec<Fact>> {
        Some(self.next().await?.iter().filter_map(StoredEvent::fact).collect())
    }

    /// Waits for the next events. The list is empty after a long silence, and `None` ends the stream. Cancel-safe.
    pub async fn next(&mut self) -> Option<Vec<StoredEvent>> {
        let is_live = !self.is_behind;
        if is_live {
            tokio::select! {
                biased;
                changed = self.changes.changed() => self.is_behind = changed.is_ok(),
                () = self.caller.revoked.cancelled() => return None,
                () = self.app.ended.cancelled() => return None,
                () = tokio::time::sleep(KEEP_ALIVE) => {
                    // Reading the settings notices an edit of the file, so viewers learn of one even while all is idle.
                    self.app.config.current();
                    return Some(Vec::new());
                }
            }
        }
        let (session, after) = (self.session.clone(), self.after);
        let query = move |db: &_| log::after(db, session.as_deref(), after, limits::PAGE);
        let page = if is_live { self.app.store.read_inline(query) } else { self.app.store.read(query).await }.ok()?;
        if let (Some(session), []) = (&self.session, &page[..]) {
            self.app.store.read_inline(|db| sessions::exists(db, session)).ok().filter(|exists| *exists)?;
        }
        self.is_behind = log::is_full(&page, limits::PAGE);
        self.after = page.last().map_or(after, |event| event.seq);
        (!self.caller.revoked.is_cancelled()).then_some(page)
    }
}

/// Sends each page of events in one write. `axum`'s `Sse` would write every event separately.
fn server_sent(cursor: Cursor) -> Response {
    let pages = stream::unfold(cursor, async |mut cursor| Some((cursor.next().await?, cursor))).map(|page| {
        let mut text = String::from(if page.is_empty() { ":\n\n" } else { "" });
        for StoredEvent { seq, json } in page {
            let _ = write!(text, "id: {seq}\ndata: {json}\n\n");
        }
        Ok::<_, Infallible>(text)
    });
    (SERVER_SENT, Body::from_stream(pages)).into_response()
}

async fn to_socket(mut cursor: Cursor, mut socket: WebSocket) -> Result<(), axum::Error> {
    loop {
        tokio::select! {
            page = cursor.next() => match page {
                None => return socket.send(Message::Close(None)).await,
                Some(page) if page.is_empty() => socket.send(Message::Ping(Default::default())).await?,
                Some(page) => for event in page {
                    socket.send(Message::text(event.json)).await?;
                },
            },
            message = socket.recv() => match message.transpose()? {
                None => return Ok(()),
                // A page's script can't see WebSocket pings, so it sends its own to check the connection.
                Some(Message::Text(text)) if text == "ping" => {
                    cursor.app.config.current();
                    socket.send(Message::text("pong")).await?;
                }
                Some(_) => {}
            },
        }
    }
}
