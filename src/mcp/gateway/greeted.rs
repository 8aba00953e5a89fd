//! What the shortcut knows of a token's old clients, whose sessions are `rmcp`'s.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::{Peer, RoleServer};
use tokio::sync::futures::OwnedNotified;
use tokio::sync::{Notify, OwnedRwLockReadGuard, RwLock};
use tokio::time::{Instant, timeout};

use super::front::Wishes;
use super::lasting::Lasting;

/// `rmcp` ends a session that it takes for unused, so after this long a call goes its way.
pub const UNSEEN_FOR: Duration = Duration::from_mins(5);
/// A session whose client doesn't read takes no calls, but must still take its DELETE.
const CATCH_UP: Duration = Duration::from_secs(1);

/// By their sessions' ids.
#[derive(Default)]
pub struct Greeted(Mutex<HashMap<String, Arc<Client>>>);

pub struct Client {
    pub peer: Peer<RoleServer>,
    /// They end with the session.
    pub wishes: Weak<Mutex<Wishes>>,
    seen: Mutex<Instant>,
    ahead: Arc<RwLock<()>>,
    hurry: Arc<Notify>,
}

/// Of a call that `rmcp` doesn't know of yet.
pub struct Lead {
    /// Told when the client sends a message that may be about the call.
    pub hurry: OwnedNotified,
    /// That message waits for this to be dropped.
    pub ahead: OwnedRwLockReadGuard<()>,
}

impl Greeted {
    pub(super) fn add(&self, headers: &HeaderMap, peer: Peer<RoleServer>, wishes: Weak<Mutex<Wishes>>) {
        let Some(id) = session_id(headers) else { return };
        let mut all = self.0.lock();
        all.retain(|_, client| client.wishes.strong_count() > 0);
        let client = Client { peer, wishes, seen: Instant::now().into(), ahead: Arc::default(), hurry: Arc::default() };
        all.entry(id.into()).or_insert(client.into());
    }

    pub fn of(&self, headers: &HeaderMap) -> Option<Arc<Client>> {
        self.0.lock().get(session_id(headers)?).cloned()
    }
}

impl Client {
    /// Gets its calls to `rmcp` before `message`, which may cancel one, and whose sender need not wait.
    pub async fn after_calls(self: Arc<Self>, message: BoxFuture<'static, Response>) -> Response {
        Lasting::new(async move {
            let handed_over = timeout(CATCH_UP, self.ahead.write());
            // In this order, no call sets out between the two.
            drop(tokio::join!(biased; handed_over, async { self.hurry.notify_waiters() }));
            message.await
        })
        .await
    }

    /// None if this call is `rmcp`'s to carry.
    pub fn lead(&self) -> Option<Lead> {
        let mut seen = self.seen.lock();
        if seen.elapsed() > UNSEEN_FOR {
            *seen = Instant::now();
            return None;
        }
        let hurry = self.hurry.clone().notified_owned();
        Some(Lead { hurry, ahead: self.ahead.clone().try_read_owned().ok()? })
    }
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get("mcp-session-id")?.to_str().ok()
}
