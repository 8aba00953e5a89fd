//! What the next daemon needs in order to go on with each session that is awake. It is written in the same
//! transaction as the session's events, so the two always agree.

use std::sync::Arc;

use rusqlite::{Connection, params};

use super::{Batch, MustSurvive, Result, Store, all, one};
use crate::model::event::Fact;

pub struct StoredRun {
    pub session: String,
    /// The run's id. `None` if the agent has ended, and the session has work left, such as a checkpoint.
    pub run: Option<String>,
    /// The number of the host's last report that has taken effect.
    pub handled: u64,
    /// The session's own state, as JSON. The store reads only its field `turn`.
    pub state: String,
    /// The hashes of the run's tokens for the gateway, as JSON.
    pub tokens: Option<String>,
    /// The process id of the run's host, once it has been started.
    pub host: Option<u32>,
}

/// How a commit changes a session's row.
#[derive(Clone, PartialEq)]
pub enum RunChange {
    /// Only the number of the last report has changed, as with most chunks of text.
    Handled(u64),
    State {
        run: Option<String>,
        handled: u64,
        state: Arc<str>,
    },
    Asleep,
}

impl RunChange {
    /// The smallest change that turns the row `stored` into this one.
    pub fn after(&self, stored: &Self) -> Option<Self> {
        match (self, stored) {
            _ if self == stored => None,
            (Self::State { run, handled, state }, Self::State { run: old_run, state: old_state, .. })
                if run == old_run && state == old_state =>
            {
                Some(Self::Handled(*handled))
            }
            _ => Some(self.clone()),
        }
    }
}

impl Store {
    /// Appends `facts` to a session's log and changes its row, atomically.
    pub async fn append_in_run(&self, session: &str, facts: Vec<Fact>, change: Option<RunChange>) -> Result<()> {
        let session = session.to_owned();
        let writing = self.write(MustSurvive::for_facts(&facts), move |batch| {
            facts.into_iter().try_for_each(|fact| batch.log(Some(&session), fact))?;
            change.map_or(Ok(()), |change| apply(batch, &session, change))
        });
        writing.await
    }
}

fn apply(batch: &Batch, session: &str, change: RunChange) -> Result<()> {
    match change {
        RunChange::Handled(number) => {
            batch.execute("UPDATE runs SET handled = ?2 WHERE session = ?1", params![session, number])
        }
        RunChange::State { run, handled, state } => batch.execute(
            "INSERT INTO runs (session, run, handled, state) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
             SET tokens = iif(run IS ?2, tokens, NULL), host = iif(run IS ?2, host, NULL), run = ?2, handled = ?3, state = ?4",
            params![session, run, handled, state],
        ),
        RunChange::Asleep => batch.execute("DELETE FROM runs WHERE session = ?", [session]),
    }
}

pub fn set_tokens(batch: &Batch, run: &str, tokens: &str) -> Result<()> {
    batch.execute("UPDATE runs SET tokens = ?2 WHERE run = ?1", [run, tokens])
}

pub fn set_host(batch: &Batch, run: &str, pid: u32) -> Result<()> {
    batch.execute("UPDATE runs SET host = ?2 WHERE run = ?1", params![run, pid])
}

pub fn list(db: &Connection) -> Result<Vec<StoredRun>> {
    all(db, "SELECT session, run, handled, state, tokens, host FROM runs", [], |row| {
        let (session, run, handled, state, tokens, host) = row.try_into()?;
        Ok(StoredRun { session, run, handled, state, tokens, host })
    })
}

/// The id of the session's run, if it has an agent.
pub fn current(db: &Connection, session: &str) -> Result<Option<String>> {
    Ok(one(db, "SELECT run FROM runs WHERE session = ?", [session], |row| Ok(row.get(0)?))?.flatten())
}

/// The id of the turn that is under way, or has been chosen to start. The log has no event for that choice.
pub(super) fn turn(db: &Connection, session: &str) -> Result<Option<String>> {
    let sql = "SELECT state ->> 'turn' FROM runs WHERE session = ? AND json_valid(state)";
    Ok(one(db, sql, [session], |row| Ok(row.get(0)?))?.flatten())
}
