//! Agents that may still be running, for the daemon after a killed one to end.

use rusqlite::{Connection, params};

use super::{Outlast, Result, Store, all};
use crate::platform::Identity;

/// With no store there is no later daemon to tell.
pub async fn remember(store: Option<&Store>, run: &str, leader: Option<Identity>) -> Result<()> {
    let Some(store) = store else { return Ok(()) };
    let run = run.to_owned();
    let (pid, started) = leader.map(|leader| (leader.pid, leader.started)).unzip();
    let sql = "INSERT OR REPLACE INTO processes VALUES (?, ?, ?)";
    store.write(Outlast::Kill, move |batch| batch.execute(sql, params![run, pid, started])).await
}

pub async fn forget(store: Option<&Store>, run: &str) -> Result<()> {
    let Some(store) = store else { return Ok(()) };
    let run = run.to_owned();
    store.write(Outlast::Kill, move |batch| batch.execute("DELETE FROM processes WHERE run = ?", [run])).await
}

pub fn list(db: &Connection) -> Result<Vec<(String, Option<Identity>)>> {
    all(db, "SELECT run, pid, started FROM processes", [], |row| {
        let (run, pid, started): (_, Option<u32>, Option<u64>) = row.try_into()?;
        Ok((run, pid.zip(started).map(|(pid, started)| Identity { pid, started })))
    })
}
