//! Reading the log by `seq`.

use rusqlite::{Connection, Rows, params};

use super::{Result, one};
use crate::base::limits::{PAGE, PAGE_BYTES};
use crate::model::event::{Fact, Seq};

/// An event's stored JSON, which is sent to clients unchanged.
pub struct StoredEvent {
    pub seq: Seq,
    pub json: String,
}

impl StoredEvent {
    /// Parses the event. None for an update that is nested too deeply for the JSON parser.
    pub fn fact(&self) -> Option<Fact> {
        serde_json::from_str(&self.json).ok()
    }
}

/// A page of a session's events after `seq`. With no session, all events except `update` and `tool_called`.
pub fn after(db: &Connection, session: Option<&str>, seq: Seq, limit: usize) -> Result<Vec<StoredEvent>> {
    let mut query = db.prepare_cached(match session {
        Some(_) => "SELECT seq, body FROM events WHERE session = ?1 AND seq > ?2 ORDER BY seq",
        None => {
            "SELECT seq, body FROM events INDEXED BY events_less_updates WHERE NOT is_update AND seq > ?2 ORDER BY seq"
        }
    })?;
    page(query.query(params![session, in_range(seq)])?, limit)
}

pub fn without_updates(db: &Connection, session: &str, after: Seq) -> Result<Vec<StoredEvent>> {
    let sql = "SELECT seq, body FROM events WHERE session = ? AND seq > ? AND NOT is_update ORDER BY seq";
    page(db.prepare_cached(sql)?.query(params![session, in_range(after)])?, PAGE)
}

/// A session's events before `seq`, newest first and without updates. It looks back one page of the whole log.
pub fn shortly_before(db: &Connection, session: &str, seq: Seq) -> Result<Vec<StoredEvent>> {
    let sql = "SELECT seq, body FROM (
                   SELECT * FROM events INDEXED BY events_less_updates WHERE NOT is_update AND seq < ?2
                   ORDER BY seq DESC LIMIT ?3
               ) WHERE session = ?1 ORDER BY seq DESC";
    page(db.prepare_cached(sql)?.query(params![session, seq, PAGE])?, PAGE)
}

pub fn newest(db: &Connection) -> Result<Seq> {
    Ok(one(db, "SELECT seq FROM events ORDER BY seq DESC LIMIT 1", [], |row| Ok(row.get(0)?))?.unwrap_or(0))
}

/// Collects `(seq, body)` rows until the page reaches `limit` events or its size limit.
pub(super) fn page(mut rows: Rows, limit: usize) -> Result<Vec<StoredEvent>> {
    let (mut page, mut bytes) = (Vec::new(), 0);
    while page.len() < limit
        && bytes < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        let json: String = row.get(1)?;
        bytes += json.len();
        page.push(StoredEvent { seq: row.get(0)?, json });
    }
    Ok(page)
}

/// Whether a page that was requested with `limit` is full, so that more events may follow.
pub fn is_full(page: &[StoredEvent], limit: usize) -> bool {
    page.len() >= limit || page.iter().map(|event| event.json.len()).sum::<usize>() >= PAGE_BYTES
}

/// Clamps `seq` to SQLite's integer range, because a client may send any cursor.
pub(super) fn in_range(seq: Seq) -> i64 {
    seq.try_into().unwrap_or(i64::MAX)
}
