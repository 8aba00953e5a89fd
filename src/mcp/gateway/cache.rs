//! A cache for the pages of a server's lists. Each page is kept for as long as the server allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

/// The lifetime of a page for which the server gives no `ttlMs`.
pub const DEFAULT_TTL: Duration = Duration::from_mins(5);
const MAX_TTL: Duration = Duration::from_hours(24);
const MAX_PAGES: usize = 256;

/// The list's method and the page's cursor.
pub type PageKey = (&'static str, Option<String>);

#[derive(Clone, PartialEq)]
pub struct ListPage {
    pub result: Arc<Value>,
    pub expires: Instant,
}

impl ListPage {
    pub fn new(result: Value) -> Self {
        let ttl = result["ttlMs"].as_u64().map_or(DEFAULT_TTL, Duration::from_millis);
        Self { result: result.into(), expires: Instant::now() + ttl.min(MAX_TTL) }
    }

    pub fn is_public(&self) -> bool {
        self.result["cacheScope"] == "public"
    }
}

/// The `ttlMs` to send to a client. It is never 0, which some clients treat as an error.
pub fn ttl_ms(expires: Instant) -> u64 {
    (expires - Instant::now()).as_millis().max(1) as u64
}

#[derive(Default)]
pub struct ListCache(Mutex<CachedPages>);

#[derive(Default)]
struct CachedPages {
    pages: HashMap<PageKey, ListPage>,
    version: u64,
}

impl ListCache {
    pub fn get(&self, key: &PageKey) -> Option<ListPage> {
        self.0.lock().pages.get(key).filter(|page| page.expires > Instant::now()).cloned()
    }

    /// A number that rises with each invalidation.
    pub fn version(&self) -> u64 {
        self.0.lock().version
    }

    /// `version` is from before the page was requested. If it has risen since, the page may be stale and is not kept.
    pub fn put(&self, key: PageKey, page: ListPage, version: u64) {
        let mut cached = self.0.lock();
        cached.pages.retain(|_, page| page.expires > Instant::now());
        if cached.version == version && cached.pages.len() < MAX_PAGES {
            cached.pages.insert(key, page);
        }
    }

    /// Drops the lists whose method starts with `prefix`. An empty prefix drops them all.
    pub fn invalidate(&self, prefix: &str) {
        let mut cached = self.0.lock();
        cached.pages.retain(|(method, _), _| !method.starts_with(prefix));
        cached.version += 1;
    }
}
