//! The only connection that writes. A single job that needs no sync is committed on its caller's thread, because a
//! thread handover would take longer than the commit. Jobs that arrive during a commit share the next transaction.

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
    ChangeNotifier, MustSurvive, Result, StoreError, approvals, audit, erasure, forks, integrity, queue, rules,
    sessions, tools, transcript, turns,
};
use crate::model::event::{Event, Fact, Seq};

/// How far `seq` jumps after an unclean shutdown, so that no number that a client saw is reused. A power cut loses at
/// most one WAL, which holds far fewer events than this.
const SEQ_JUMP: Seq = 10_000_000;
/// The WAL size at which it is checkpointed into the database. This is SQLite's default.
const WAL_PAGES: i32 = 1000;
/// The delay before emptying the WAL is retried, after a reader blocked it.
const EMPTY_WAL_AFTER: Duration = Duration::from_millis(250);

type Work = Box<dyn FnOnce(&mut Batch) -> Result<()> + Send>;

struct Job {
    durability: MustSurvive,
    work: Work,
    done: oneshot::Sender<Result<()>>,
}

pub struct Writer {
    queue: Mutex<JobQueue>,
    pub notifier: ChangeNotifier,
    path: PathBuf,
    /// Set when the database is found damaged. Nothing is written after that.
    pub damage: OnceLock<StoreError>,
}

struct JobQueue {
    /// The connection. None while a commit is using it, and after the store is closed.
    batch: Option<Batch>,
    waiting: Vec<Job>,
    is_closed: bool,
}

/// The write connection. A job receives it with a transaction already open.
pub struct Batch {
    pub(super) db: Connection,
    pub(super) path: PathBuf,
    /// Set by a synced job that deleted data, because the WAL still holds the old pages.
    pub(super) must_empty_wal: bool,
    last_seq: Seq,
    /// The sessions whose readers are woken after the commit. `None` stands for the readers of all sessions.
    pub(super) changed: HashSet<Option<String>>,
    /// Whether `PRAGMA synchronous` is currently set to sync each commit. None until it is first set.
    sync_setting: Option<bool>,
    is_wal_full: Arc<AtomicBool>,
    closed: bool,
}

impl Writer {
    /// Returns the store's id and the writer.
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
        // The hook replaces SQLite's automatic checkpoint, which would sync on whichever thread filled the WAL.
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

    pub async fn write(self: &Arc<Self>, durability: MustSurvive, work: Work) -> Result<()> {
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
        // A sync can take arbitrarily long, so it must not run on the daemon's only async worker.
        let to_offload = idle.and_then(|batch| {
            let will_sync = durability == MustSurvive::PowerCut || batch.is_wal_full.load(Ordering::Relaxed);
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

    /// Commits the waiting jobs. Returns the connection if more have arrived, and otherwise puts it back in the queue.
    fn commit_waiting(self: &Arc<Self>, mut batch: Batch) -> Option<Batch> {
        let jobs = std::mem::take(&mut self.queue.lock().waiting);
        let sync = jobs.iter().any(|job| job.durability == MustSurvive::PowerCut);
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
            // SQLite checkpoints on close only if no other connection is open, and a reader may still be.
            let _ = batch.db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        } else if sync && std::mem::take(&mut batch.must_empty_wal) {
            match erasure::empty_wal(&batch.db) {
                // The next commit restarts the WAL, which syncs, so it must be kept off the async worker.
                true => batch.is_wal_full.store(true, Ordering::Relaxed),
                false => self.empty_wal_later(),
            }
        }
        self.notifier.notify(batch.changed.drain());

        let mut queue = self.queue.lock();
        let mut busy = None;
        if batch.closed {
            // Close the connection before answering the caller, which may then end the process.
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
            writer.write(MustSurvive::PowerCut, Box::new(ask_again)).await
        });
    }
}

impl Batch {
    fn commit(&mut self, sync: bool, jobs: Vec<Work>) -> Result<Vec<Result<()>>> {
        if self.sync_setting != Some(sync) {
            self.db.execute_batch(if sync { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
            self.sync_setting = Some(sync);
        }
        // Checkpoint before the commit, since restarting the WAL syncs too. If it fails, the next commit retries.
        if self.is_wal_full.load(Ordering::Relaxed) {
            let _ = self.db.query_one("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        }
        self.execute("BEGIN IMMEDIATE", [])?;
        let (mut results, is_shared) = (Vec::new(), jobs.len() > 1);
        for work in jobs {
            // A savepoint copies each changed page, and a single job doesn't need that isolation.
            if !is_shared {
                work(self)?;
                results.push(Ok(()));
                continue;
            }
            self.execute("SAVEPOINT job", [])?;
            let result = work(self);
            if let Err(error) = &result {
                // On a full disk SQLite has already rolled back the whole transaction, savepoint included.
                self.execute("ROLLBACK TO job", []).map_err(|_| error.clone())?;
            }
            self.execute("RELEASE job", [])?;
            results.push(result);
        }
        self.execute("COMMIT", [])?;
        Ok(results)
    }

    /// Appends an event to the log, and updates every projection.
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
            forks::project(self, session, &event)?;
            super::jobs::project(self, session, &event)?;
            super::leashes::project(self, session, &event)?;
            super::pull_requests::project(self, session, &event)?;
            queue::project(self, session, &event)?;
            sessions::project(self, session, &event)?;
            super::shipments::project(self, session, &event.fact)?;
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

/// The current time, rounded to milliseconds so that every client can parse it.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    now.round(jiff::Unit::Millisecond).unwrap_or(now)
}
