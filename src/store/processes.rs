//! The child processes that may still be running. If the daemon is killed, the next one reads this list and ends them.

use async_trait::async_trait;
use rusqlite::{Connection, params};

use super::{MustSurvive, Result, Store, all};
use crate::platform::ProcessIdentity;
use crate::process::Ledger;

#[async_trait]
impl Ledger for Store {
    async fn remember(&self, run: &str, leader: Option<ProcessIdentity>) -> anyhow::Result<()> {
        let (run, (pid, started)) = (run.to_owned(), leader.map(|leader| (leader.pid, leader.started)).unzip());
        let sql = "INSERT OR REPLACE INTO processes VALUES (?, ?, ?)";
        Ok(self.write(MustSurvive::Kill, move |batch| batch.execute(sql, params![run, pid, started])).await?)
    }

    async fn forget(&self, run: &str) -> anyhow::Result<()> {
        let run = run.to_owned();
        Ok(self
            .write(MustSurvive::Kill, move |batch| batch.execute("DELETE FROM processes WHERE run = ?", [run]))
            .await?)
    }
}

pub fn list(db: &Connection) -> Result<Vec<(String, Option<ProcessIdentity>)>> {
    all(db, "SELECT run, pid, started FROM processes", [], |row| {
        let (run, pid, started): (_, Option<u32>, Option<u64>) = row.try_into()?;
        Ok((run, pid.zip(started).map(|(pid, started)| ProcessIdentity { pid, started })))
    })
}
