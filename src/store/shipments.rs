//! What a session is shipping and has shipped.

use rusqlite::{Connection, params};
use serde_json::to_string;

use super::{Batch, Result, all, json, one};
use crate::model::event::{Fact, ShipStart, Shipment};

pub(super) fn project(batch: &Batch, session: &str, fact: &Fact) -> Result<()> {
    let outdate = || batch.execute("UPDATE sessions SET shipped = NULL WHERE id = ? AND shipped NOT NULL", [session]);
    match fact {
        Fact::ShipStarted(start) => {
            batch.execute("UPDATE sessions SET shipping = ?2 WHERE id = ?1", [session, &to_string(start)?])
        }
        Fact::ShipEnded(shipment) => batch.execute(
            "UPDATE sessions SET shipping = NULL, shipped = iif(?3, ?2, shipped) WHERE id = ?1",
            params![session, to_string(shipment)?, shipment.failure.is_none()],
        ),
        Fact::TurnEnded { changes: Some(changes), .. } if changes.files > 0 => outdate(),
        Fact::Undone(_) => outdate(),
        _ => Ok(()),
    }
}

/// The sessions that have begun to ship and not ended.
pub fn under_way(db: &Connection) -> Result<Vec<(String, ShipStart)>> {
    let sql = "SELECT id, shipping FROM sessions WHERE shipping NOT NULL";
    all(db, sql, [], |row| Ok((row.get("id")?, json(row, "shipping")?)))
}

/// The session's ended shipment with this id, or with no id its latest.
pub fn ended(db: &Connection, session: &str, id: Option<&str>) -> Result<Option<Shipment>> {
    let sql = "SELECT body FROM events WHERE session = ?1 AND NOT is_update AND body ->> 'type' = 'ship_ended'
               AND (?2 IS NULL OR body ->> 'shipId' = ?2) ORDER BY seq DESC LIMIT 1";
    one(db, sql, params![session, id], |row| json(row, "body"))
}

/// The first line of the first prompt since the session was last shipped. `None` if it never was.
pub fn next_task(db: &Connection, session: &str) -> Result<Option<String>> {
    let sql = "SELECT title FROM turns WHERE session = ?1 AND kind = 'turn' AND title != '' AND NOT is_abandoned
               AND changes ->> 'files' > 0 AND seq > (
                   SELECT max(seq) FROM events WHERE session = ?1 AND NOT is_update
                       AND body ->> 'type' = 'ship_ended' AND body ->> 'failure' IS NULL
               ) ORDER BY seq LIMIT 1";
    one(db, sql, [session], |row| Ok(row.get(0)?))
}
