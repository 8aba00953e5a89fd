//! Taking what was deleted out of the places where it would outlast its rows: the WAL, and the copies that upgrades
//! made. In the database itself, `secure_delete` overwrites it.

use std::time::Duration;

use rusqlite::Connection;

use super::{Batch, Result, StoreError, all, format};
use crate::model::event::{Event, Fact};

/// How long rusqlite has a connection wait for a lock.
const DEFAULT_BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn project(batch: &mut Batch, event: &Event) -> Result<()> {
    let Fact::SessionDeleted { session_id, .. } = &event.fact else { return Ok(()) };
    batch.must_empty_wal = true;
    delete_in_copies(batch, |copy| delete_session(copy, session_id))
}

/// Runs `delete` on the copy that each upgrade kept. A copy stays one that the older release can open.
pub(super) fn delete_in_copies(batch: &Batch, delete: impl Fn(&Connection) -> Result<()>) -> Result<()> {
    for path in format::upgrade_copies(&batch.path) {
        let attempt = || -> Result<()> {
            let mut copy = Connection::open(&path)?;
            copy.pragma_update(None, "secure_delete", true)?;
            let transaction = copy.transaction()?;
            delete(&transaction)?;
            Ok(transaction.commit()?)
        };
        // Never `Damaged`, which would stop all writing to a database that is sound.
        attempt().map_err(|(StoreError::Failed(cause) | StoreError::Damaged(cause))| {
            let path = path.display();
            StoreError::Failed(format!("{cause}, in {path}, which is a copy from before an upgrade and may be deleted"))
        })?;
    }
    Ok(())
}

/// Each format has other tables, so the copy is asked which of its own belong to sessions.
fn delete_session(copy: &Connection, id: &str) -> Result<()> {
    copy.execute("DELETE FROM announcements WHERE seq IN (SELECT seq FROM events WHERE session = ?)", [id])?;
    let sql = "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND c.name = 'session'";
    for table in all(copy, sql, [], |row| Ok(row.get::<_, String>(0)?))? {
        copy.execute(&format!("DELETE FROM \"{table}\" WHERE session = ?"), [id])?;
    }
    copy.execute("DELETE FROM sessions WHERE id = ?", [id])?;
    Ok(())
}

/// Folds the WAL into the database and cuts it to nothing. False if a reader still needs it. It waits for no reader,
/// as every session's writes would wait too.
pub(super) fn empty_wal(db: &Connection) -> bool {
    let _ = db.busy_timeout(Duration::ZERO);
    let is_busy = db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)).unwrap_or(true);
    let _ = db.busy_timeout(DEFAULT_BUSY_TIMEOUT);
    !is_busy
}
