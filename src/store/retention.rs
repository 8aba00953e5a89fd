//! Finds the data that is older than the `[retention]` settings allow.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::{Batch, Result, all, erasure};

/// The sessions that were last active before `cutoff`, and have no agent process, queued prompt or worktree.
pub fn expired(db: &Connection, cutoff: Timestamp, only: Option<&str>) -> Result<Vec<String>> {
    let sql = "SELECT id FROM sessions s WHERE id >= coalesce(?2, '') AND id <= coalesce(?2, char(0x10FFFF))
                   AND active_at < ?1 AND status IN ('asleep', 'failed') AND worktree IS NULL
                   AND NOT EXISTS (SELECT 1 FROM prompts WHERE session = s.id AND state != 'ended')
                   AND NOT EXISTS (SELECT 1 FROM jobs WHERE session = s.id AND state = 'running')";
    all(db, sql, params![cutoff.to_string(), only], |row| Ok(row.get(0)?))
}

/// Deletes the gateway's calls from before `cutoff` that belong to no session and needed no approval.
pub fn forget_calls(batch: &mut Batch, cutoff: Timestamp) -> Result<()> {
    let delete = |db: &Connection| -> Result<usize> {
        let old = "FROM audit WHERE session IS NULL AND approval IS NULL AND at < ?";
        db.execute(&format!("DELETE FROM events WHERE seq IN (SELECT seq {old})"), [cutoff.to_string()])?;
        Ok(db.execute(&format!("DELETE {old}"), [cutoff.to_string()])?)
    };
    batch.must_empty_wal |= delete(&batch.db)? > 0;
    erasure::delete_in_copies(batch, |copy| delete(copy).map(drop))
}
