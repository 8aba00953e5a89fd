//! A server's lists, each kept for as long as the server allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

/// Where a server gives no `ttlMs`.
pub const DEFAULT_TTL: Duration = Duration::from_mins(5);
const LONGEST_TTL: Duration = Duration::from_hours(24);
const PAGES: usize = 256;

/// A list's method, and a page's cursor.
pub type Key = (&'static str, Option<String>);

#[derive(Clone)]
pub struct Page {
    pub result: Arc<Value>,
    pub expires: Instant,
}

impl Page {
    pub fn new(result: Value) -> Self {
        let ttl = result["ttlMs"].as_u64().map_or(DEFAULT_TTL, Duration::from_millis);
        Self { result: result.into(), expires: Instant::now() + ttl.min(LONGEST_TTL) }
    }

    pub fn is_public(&self) -> bool {
        self.result["cacheScope"] == "public"
    }
}

/// What a client is told of a list's time. It is never 0, which some take for an error.
pub fn ttl_ms(expires: Instant) -> u64 {
    (expires - Instant::now()).as_millis().max(1) as u64
}

#[derive(Default)]
pub struct Cache(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    pages: HashMap<Key, Page>,
    drops: u64,
}

impl Cache {
    pub fn get(&self, key: &Key) -> Option<Page> {
        self.0.lock().pages.get(key).filter(|page| page.expires > Instant::now()).cloned()
    }

    /// Rises whenever lists are dropped.
    pub fn version(&self) -> u64 {
        self.0.lock().drops
    }

    /// A page that was asked for before a change notice may be from before the change, so it is not kept.
    pub fn put(&self, key: Key, page: Page, asked_at: u64) {
        let mut shelf = self.0.lock();
        shelf.pages.retain(|_, page| page.expires > Instant::now());
        if shelf.drops == asked_at && shelf.pages.len() < PAGES {
            shelf.pages.insert(key, page);
        }
    }

    /// Drops the lists whose method begins so.
    pub fn drop_lists(&self, of: &str) {
        let mut shelf = self.0.lock();
        shelf.pages.retain(|(method, _), _| !method.starts_with(of));
        shelf.drops += 1;
    }

    pub fn clear(&self) {
        self.drop_lists("");
    }
}
