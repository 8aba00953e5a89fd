//! The SQLite database: the event log, its projections (tables derived from the events), and a few other tables.

pub mod agent_replies;
pub mod approvals;
pub mod attachments;
pub mod audit;
mod backup;
pub mod comparisons;
pub mod connections;
pub mod deliveries;
pub mod devices;
mod erasure;
mod error;
pub mod failed_checks;
pub mod forks;
mod format;
mod integrity;
pub mod jobs;
pub mod leashes;
pub mod log;
pub mod markdown;
pub mod mcp_clients;
pub mod processes;
pub mod pull_requests;
pub mod queue;
mod restore;
pub mod retention;
pub mod revocations;
pub mod rules;
pub mod runs;
pub mod search;
pub mod secret_changes;
pub mod sessions;
pub mod shipments;
pub mod sites;
pub mod subscriptions;
pub mod tools;
pub mod transcript;
pub mod turns;
mod writer;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
pub use backup::back_up;
pub use error::StoreError;
pub use format::files_of;
use parking_lot::Mutex;
pub use restore::{RestoredDevices, draft_restored};
use rusqlite::{Connection, OpenFlags, Row};
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, watch};
pub use writer::Batch;
use writer::Writer;

use crate::model::event::Fact;

const READERS: usize = 4;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// What a write must survive. To survive a power cut it is synced to disk, which is much slower.
#[derive(Clone, Copy, PartialEq)]
pub enum MustSurvive {
    Kill,
    PowerCut,
}

impl MustSurvive {
    fn for_facts(facts: &[Fact]) -> Self {
        if facts.iter().any(Fact::needs_sync) { Self::PowerCut } else { Self::Kill }
    }
}

#[derive(Clone)]
pub struct Store(Arc<StoreInner>);

struct StoreInner {
    id: String,
    path: PathBuf,
    writer: Arc<Writer>,
    readers: Mutex<Vec<Connection>>,
    reading: Arc<Semaphore>,
}

/// Wakes the readers that follow the log. The key is a session's id, or `None` for readers that follow all sessions.
#[derive(Default)]
struct ChangeNotifier(Mutex<HashMap<Option<String>, watch::Sender<()>>>);

impl ChangeNotifier {
    fn notify(&self, changed: impl Iterator<Item = Option<String>>) {
        let senders = self.0.lock();
        changed.filter_map(|session| senders.get(&session)).for_each(|sender| sender.send_replace(()));
    }
}

impl Store {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let opened = format::open(path, format::MIGRATIONS).and_then(|db| Ok(Writer::start(db, path)?));
        let (id, writer) = opened.with_context(|| format!("Can't open the database {}", path.display()))?;
        let (writer, reading) = (Arc::new(writer), Arc::new(Semaphore::new(READERS)));
        Ok(Self(Arc::new(StoreInner { id, path: path.to_owned(), writer, readers: Mutex::default(), reading })))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The error message, if the database was found damaged and has stopped accepting writes.
    pub fn damage(&self) -> Option<String> {
        self.0.writer.damage.get().map(ToString::to_string)
    }

    /// Appends `facts` to a session's log, atomically.
    pub async fn append(&self, session: &str, facts: Arc<[Fact]>) -> Result<()> {
        self.append_to(Some(session), facts).await
    }

    /// Like [`Self::append`], for events that may belong to no session.
    pub async fn append_to(&self, session: Option<&str>, facts: Arc<[Fact]>) -> Result<()> {
        let durability = MustSurvive::for_facts(&facts);
        let session = session.map(str::to_owned);
        self.write(durability, move |batch| {
            facts.iter().try_for_each(|fact| batch.log(session.as_deref(), fact.clone()))
        })
        .await
    }

    /// Runs `work` and returns once it is committed. Jobs may share a transaction, but each fails independently.
    pub async fn write(
        &self,
        durability: MustSurvive,
        work: impl FnOnce(&mut Batch) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.0.writer.write(durability, Box::new(work)).await
    }

    /// Runs `query` on a blocking thread, against one consistent snapshot.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.0.reading.clone().acquire_owned().await;
        let store = self.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            store.read_inline(|db| query(&*db.unchecked_transaction()?))
        });
        reading.await.unwrap_or_else(|error| Err(StoreError::Failed(error.to_string())))
    }

    /// Runs `query` on the caller's thread. Use it only for one quick statement, such as a lookup by key.
    pub fn read_inline<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.0.readers.lock().pop();
        let db = idle.map_or_else(|| reader(&self.0.path), Ok)?;
        let found = query(&db);
        self.0.readers.lock().push(db);
        found.inspect_err(|error| self.0.writer.record_damage(error))
    }

    /// Returns a receiver that is notified after each commit with events that [`log::after`] returns for `session`.
    pub fn watch(&self, session: Option<String>) -> watch::Receiver<()> {
        let mut senders = self.0.writer.notifier.0.lock();
        senders.retain(|_, sender| !sender.is_closed());
        senders.entry(session).or_default().subscribe()
    }

    /// Stops accepting writes and records a clean shutdown, so that the next start continues from the last `seq`.
    pub async fn close(&self) -> Result<()> {
        self.0.readers.lock().clear();
        self.write(MustSurvive::PowerCut, |batch| batch.close()).await?;
        integrity::mark_closed(&self.0.path);
        Ok(())
    }
}

fn reader(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)
}

/// Runs a query and converts every row with `view`.
fn all<T>(
    db: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
    view: impl Fn(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql)?.query_and_then(params, view)?.collect()
}

/// Runs a query that returns at most one row.
fn one<T>(
    db: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
    view: impl Fn(&Row) -> Result<T>,
) -> Result<Option<T>> {
    Ok(all(db, sql, params, view)?.pop())
}

/// Parses a JSON column.
fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(serde_json::from_str(&row.get::<_, String>(column)?)?)
}

/// Parses a JSON column that may be SQL null.
fn maybe_json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<Option<T>> {
    Ok(row.get::<_, Option<String>>(column)?.as_deref().map(serde_json::from_str).transpose()?)
}

/// Parses a text column into a type that serde writes as a string, such as a timestamp or an enum variant.
fn parsed_text<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(serde_json::from_value(serde_json::Value::String(row.get(column)?))?)
}

/// Parses such a text column that may be SQL null.
fn maybe_parsed_text<T: DeserializeOwned>(row: &Row, column: &str) -> Result<Option<T>> {
    Ok(serde_json::from_value(row.get::<_, Option<String>>(column)?.into())?)
}
