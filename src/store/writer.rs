//! The one thread that writes. It commits whatever is waiting, with no timer: a lone event goes out at once,
//! and a flood costs few transactions.

use std::collections::HashSet;
use std::sync::{Arc, mpsc};

use jiff::Timestamp;
use rusqlite::{Connection, Params, params};
use tokio::sync::oneshot;

use super::{Bells, Outlast, Result, approvals, sessions, transcript};
use crate::event::{Event, Fact, Seq};

/// Far more events than can be shown and then lost to a power cut, which takes at most one WAL.
const SEQ_JUMP: Seq = 10_000_000;

type Work = Box<dyn FnOnce(&mut Batch) -> Result<()> + Send>;

pub struct Job {
    pub outlast: Outlast,
    pub work: Work,
    pub done: oneshot::Sender<Result<()>>,
}

pub struct Writer {
    batch: Batch,
    bells: Arc<Bells>,
}

/// An open transaction.
pub struct Batch {
    pub(super) db: Connection,
    last_seq: Seq,
    /// Whose viewers to wake.
    changed: HashSet<Option<String>>,
    closed: bool,
}

impl Writer {
    /// Also gives the store's identity.
    pub fn start(db: Connection, bells: Arc<Bells>) -> rusqlite::Result<(String, Self)> {
        let (id, last_seq) = db.query_one(
            "UPDATE store SET closed_cleanly = 0,
                 seq_floor = max(seq_floor, (SELECT coalesce(max(seq), 0) FROM events)) + iif(closed_cleanly, 0, ?)
             RETURNING id, seq_floor",
            [SEQ_JUMP],
            |row| row.try_into(),
        )?;
        Ok((id, Self { batch: Batch { db, last_seq, changed: HashSet::new(), closed: false }, bells }))
    }

    pub fn serve(mut self, jobs: &mpsc::Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            let (work, waiters): (Vec<_>, Vec<_>) =
                std::iter::once(first).chain(jobs.try_iter()).map(|job| ((job.outlast, job.work), job.done)).unzip();
            let sync = work.iter().any(|(outlast, _)| *outlast == Outlast::PowerCut);
            let results = self.batch.commit(sync, work.into_iter().map(|(_, work)| work));
            let results = results.unwrap_or_else(|error| {
                let _ = self.batch.execute("ROLLBACK", []);
                vec![Err(error); waiters.len()]
            });
            let Self { batch, bells } = &mut self;
            // Sessions first: an agent waits on them, while a viewer only watches.
            let answers = waiters.into_iter().zip(results);
            if batch.closed {
                // Closing folds the WAL into the database, which must be over before the process ends.
                drop(self);
                return answers.for_each(|(done, result)| drop(done.send(result)));
            }
            answers.for_each(|(done, result)| drop(done.send(result)));
            let bells = bells.0.lock();
            batch.changed.drain().filter_map(|who| bells.get(&who)).for_each(|bell| bell.send_replace(()));
        }
    }
}

impl Batch {
    fn commit(
        &mut self,
        sync: bool,
        jobs: impl Iterator<Item = impl FnOnce(&mut Self) -> Result<()>>,
    ) -> Result<Vec<Result<()>>> {
        self.db.execute_batch(if sync { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
        self.execute("BEGIN IMMEDIATE", [])?;
        let mut results = Vec::new();
        for work in jobs {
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
        let is_update = matches!(event.fact, Fact::Update { .. });
        let body = serde_json::to_string(&event)?;
        self.execute("INSERT INTO events VALUES (?, ?, ?, ?)", params![event.seq, session, is_update, body])?;
        approvals::project(self, &event)?;
        if let Some(session) = session {
            sessions::project(self, session, &event)?;
            transcript::project(self, session, &event)?;
        }
        if !is_update {
            self.changed.insert(None);
        }
        self.changed.insert(event.session);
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
