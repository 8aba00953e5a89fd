//! The one connection that writes. A lone job that needs no sync is committed at once, by its caller: handing it to another
//! thread would take longer than the commit. Jobs that arrive meanwhile share the next transaction, so a flood costs few.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::Wal;
use rusqlite::{Connection, Params, params};
use tokio::sync::oneshot;

use super::{
    ChangeNotifier, Outlast, Result, StoreError, approvals, audit, erasure, integrity, queue, rules, sessions, tools,
    transcript, turns,
};
use crate::model::event::{Event, Fact, Seq};

/// Far more events than can be shown and then lost to a power cut, which takes at most one WAL.
const SEQ_JUMP: Seq = 10_000_000;
/// At which the WAL is folded into the database, as SQLite would by itself.
const WAL_PAGES: i32 = 1000;
/// How soon emptying the WAL is tried again, after a reader was in the way.
const EMPTY_WAL_AFTER: Duration = Duration::from_millis(250);

type Work = Box<dyn FnOnce(&mut Batch) -> Result<()> + Send>;

struct Job {
    durability: Outlast,
    work: Work,
    done: oneshot::Sender<Result<()>>,
}

pub struct Writer {
    queue: Mutex<JobQueue>,
    pub notifier: ChangeNotifier,
    path: PathBuf,
    /// Once it is set, nothing more is written.
    pub damage: OnceLock<StoreError>,
}

struct JobQueue {
    /// Taken by whoever commits.
    batch: Option<Batch>,
    waiting: Vec<Job>,
    is_closed: bool,
}

/// An open transaction.
pub struct Batch {
    pub(super) db: Connection,
    pub(super) path: PathBuf,
    /// Set by a synced job that deleted something, as the WAL still holds the pages as they were.
    pub(super) must_empty_wal: bool,
    last_seq: Seq,
    /// Whose viewers to wake.
    pub(super) changed: HashSet<Option<String>>,
    /// What the connection was last set to.
    sync_setting: Option<bool>,
    is_wal_full: Arc<AtomicBool>,
    closed: bool,
}

impl Writer {
    /// Also gives the store's identity.
    pub fn start(mut db: Connection, path: &Path) -> rusqlite::Result<(String, Self)> {
        // The last daemon may have been killed between a deletion and the emptying of the WAL.
        let must_empty_wal = !erasure::empty_wal(&db);
        let (id, last_seq) = db.query_one(
            "UPDATE store SET closed_cleanly = 0,
                 seq_floor = max(seq_floor, (SELECT coalesce(max(seq), 0) FROM events)) + iif(closed_cleanly, 0, ?)
             RETURNING id, seq_floor",
            [SEQ_JUMP],
            |row| row.try_into(),
        )?;
        // This takes the place of SQLite's own folding, which would sync in whichever commit filled the WAL.
        let is_wal_full = Arc::<AtomicBool>::default();
        let is_full = is_wal_full.clone();
        db.wal_hook(Some(move |_: &mut Wal, pages| {
            is_full.store(pages >= WAL_PAGES, Ordering::Relaxed);
            Ok(())
        }))?;
        let batch = Some(Batch {
            db,
            path: path.into(),
            must_empty_wal,
            last_seq,
            changed: HashSet::new(),
            sync_setting: None,
            is_wal_full,
            closed: false,
        });
        let queue = Mutex::new(JobQueue { batch, waiting: Vec::new(), is_closed: false });
        Ok((id, Self { queue, notifier: ChangeNotifier::default(), path: path.into(), damage: OnceLock::new() }))
    }

    pub fn record_damage(&self, error: &StoreError) {
        if matches!(error, StoreError::Damaged(_)) && self.damage.set(error.clone()).is_ok() {
            integrity::require_full_check(&self.path);
            crate::base::daemon_log::log(error);
        }
    }

    pub async fn write(self: &Arc<Self>, durability: Outlast, work: Work) -> Result<()> {
        let closed = || StoreError::Failed("it is closed".into());
        let (done, committed) = oneshot::channel();
        let idle = {
            let mut queue = self.queue.lock();
            if queue.is_closed {
                return Err(closed());
            }
            queue.waiting.push(Job { durability, work, done });
            queue.batch.take()
        };
        // A sync takes as long as the disk likes, and the daemon's one worker must not wait for that.
        let to_offload = idle.and_then(|batch| {
            let will_sync = durability == Outlast::PowerCut || batch.is_wal_full.load(Ordering::Relaxed);
            if will_sync { Some(batch) } else { self.commit_waiting(batch) }
        });
        if let Some(batch) = to_offload {
            let writer = self.clone();
            tokio::task::spawn_blocking(move || {
                let mut busy = Some(batch);
                while let Some(batch) = busy {
                    busy = writer.commit_waiting(batch);
                }
            });
        }
        committed.await.unwrap_or_else(|_| Err(closed()))
    }

    /// Gives the connection back if more jobs have come, and otherwise leaves it for the next caller.
    fn commit_waiting(self: &Arc<Self>, mut batch: Batch) -> Option<Batch> {
        let jobs = std::mem::take(&mut self.queue.lock().waiting);
        let sync = jobs.iter().any(|job| job.durability == Outlast::PowerCut);
        let (work, waiters): (Vec<_>, Vec<_>) = jobs.into_iter().map(|job| (job.work, job.done)).unzip();
        let committed = self.damage.get().map_or_else(|| batch.commit(sync, work), |damage| Err(damage.clone()));
        let results = committed.unwrap_or_else(|error| {
            let _ = batch.execute("ROLLBACK", []);
            vec![Err(error); waiters.len()]
        });
        results.iter().filter_map(|result| result.as_ref().err()).for_each(|error| self.record_damage(error));
        if self.damage.get().is_some() {
            let _ = batch.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        } else if batch.closed {
            // Closing folds the WAL only if no reader is left, and one may be.
            let _ = batch.db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        } else if sync && std::mem::take(&mut batch.must_empty_wal) {
            match erasure::empty_wal(&batch.db) {
                // The commit that begins the WAL anew syncs, so it must be kept off the worker.
                true => batch.is_wal_full.store(true, Ordering::Relaxed),
                false => self.empty_wal_later(),
            }
        }
        self.notifier.notify(batch.changed.drain());

        let mut queue = self.queue.lock();
        let mut busy = None;
        if batch.closed {
            // Closing must be over before the process ends.
            drop(batch);
            (queue.is_closed, queue.waiting) = (true, Vec::new());
        } else if queue.waiting.is_empty() {
            queue.batch = Some(batch);
        } else {
            busy = Some(batch);
        }
        drop(queue);
        waiters.into_iter().zip(results).for_each(|(done, result)| drop(done.send(result)));
        busy
    }

    fn empty_wal_later(self: &Arc<Self>) {
        let writer = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(EMPTY_WAL_AFTER).await;
            let ask_again = |batch: &mut Batch| {
                batch.must_empty_wal = true;
                Ok(())
            };
            writer.write(Outlast::PowerCut, Box::new(ask_again)).await
        });
    }
}

impl Batch {
    fn commit(&mut self, sync: bool, jobs: Vec<Work>) -> Result<Vec<Result<()>>> {
        if self.sync_setting != Some(sync) {
            self.db.execute_batch(if sync { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
            self.sync_setting = Some(sync);
        }
        // Before a commit, as the one that begins the WAL anew syncs too. If it fails, the next commit tries again.
        if self.is_wal_full.load(Ordering::Relaxed) {
            let _ = self.db.query_one("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        }
        self.execute("BEGIN IMMEDIATE", [])?;
        let (mut results, is_shared) = (Vec::new(), jobs.len() > 1);
        for work in jobs {
            // A savepoint copies each page that changes, and a lone job has nobody to be kept apart from.
            if !is_shared {
                work(self)?;
                results.push(Ok(()));
                continue;
            }
            self.execute("SAVEPOINT job", [])?;
            let result = work(self);
            if let Err(error) = &result {
                // On a full disk SQLite has given up the whole transaction, and the savepoint with it.
                self.execute("ROLLBACK TO job", []).map_err(|_| error.clone())?;
            }
            self.execute("RELEASE job", [])?;
            results.push(result);
        }
        self.execute("COMMIT", [])?;
        Ok(results)
    }

    /// Adds an event, and brings each projection up to date with it.
    pub fn log(&mut self, session: Option<&str>, fact: Fact) -> Result<()> {
        self.last_seq += 1;
        let event = Event { seq: self.last_seq, session: session.map(str::to_owned), at: now(), fact };
        let is_update = matches!(event.fact, Fact::Update { .. } | Fact::ToolCalled { .. });
        let body = serde_json::to_string(&event)?;
        self.execute("INSERT INTO events VALUES (?, ?, ?, ?)", params![event.seq, session, is_update, body])?;
        approvals::project(self, &event)?;
        audit::project(self, &event)?;
        erasure::project(self, &event)?;
        rules::project(self, &event)?;
        tools::project(self, &event)?;
        if let Some(session) = session {
            queue::project(self, session, &event)?;
            sessions::project(self, session, &event)?;
            transcript::project(self, session, &event)?;
            turns::project(self, session, &event)?;
        }
        if !is_update {
            self.changed.insert(None);
        }
        self.changed.extend(event.session.map(Some));
        Ok(())
    }

    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<()> {
        self.closed = true;
        self.execute("UPDATE store SET closed_cleanly = 1, seq_floor = ?", [self.last_seq])
    }
}

/// To the millisecond, which every client can parse.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    now.round(jiff::Unit::Millisecond).unwrap_or(now)
}
