//! Removes deleted data from the places where it would otherwise remain: the WAL, and the backups made before upgrades.
//! In the database itself, `secure_delete` overwrites it.

use std::time::Duration;

use rusqlite::Connection;

use super::{Batch, Result, StoreError, all, format};
use crate::model::event::{Event, Fact};

/// How long a rusqlite connection waits for a lock by default.
const DEFAULT_BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn project(batch: &mut Batch, event: &Event) -> Result<()> {
    let Fact::SessionDeleted { session_id, .. } = &event.fact else { return Ok(()) };
    batch.must_empty_wal = true;
    delete_in_copies(batch, |copy| delete_session(copy, session_id))
}

/// Runs `delete` on each backup that an upgrade made. A backup keeps its format, so the older release can open it.
pub(super) fn delete_in_copies(batch: &Batch, delete: impl Fn(&Connection) -> Result<()>) -> Result<()> {
    for path in format::upgrade_copies(&batch.path) {
        let attempt = || -> Result<()> {
            let mut copy = Connection::open(&path)?;
            copy.pragma_update(None, "secure_delete", true)?;
            let transaction = copy.transaction()?;
            delete(&transaction)?;
            Ok(transaction.commit()?)
        };
        // Never report `Damaged` for a backup, because that would stop all writes to the healthy main database.
        attempt().map_err(|(StoreError::Failed(cause) | StoreError::Damaged(cause))| {
            let path = path.display();
            StoreError::Failed(format!("{cause}, in {path}, which is a copy from before an upgrade and may be deleted"))
        })?;
    }
    Ok(())
}

/// Deletes a session from a backup. Formats have different tables, so they are looked up in the backup's schema.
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

/// Checkpoints the WAL and truncates it. Returns false if a reader still needs it. It doesn't wait for readers, because
/// every session's writes would have to wait too.
pub(super) fn empty_wal(db: &Connection) -> bool {
    let _ = db.busy_timeout(Duration::ZERO);
    let is_busy = db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)).unwrap_or(true);
    let _ = db.busy_timeout(DEFAULT_BUSY_TIMEOUT);
    !is_busy
}
