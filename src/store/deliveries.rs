//! The notifications that are yet to be delivered, so that the next daemon neither loses nor repeats one.

use rusqlite::{Connection, params};

use super::{Batch, Result, all, one};
use crate::model::event::Seq;

/// Every event up to this one has had its deliveries added. None while there is nobody to notify.
pub fn position(db: &Connection) -> Result<Option<Seq>> {
    Ok(one(db, "SELECT notified_seq FROM store", [], |row| Ok(row.get(0)?))?.flatten())
}

pub fn set_position(batch: &Batch, seq: Option<Seq>) -> Result<()> {
    batch.execute("UPDATE store SET notified_seq = ?", [seq])
}

/// `device` is None for the webhook.
pub fn add(batch: &Batch, seq: Seq, device: Option<&str>) -> Result<()> {
    batch.execute("INSERT INTO deliveries VALUES (?, ?)", params![seq, device])
}

pub fn remove(batch: &Batch, seq: Seq, device: Option<&str>) -> Result<()> {
    batch.execute("DELETE FROM deliveries WHERE seq = ? AND device IS ?", params![seq, device])
}

/// Each delivery's `seq` and device, and its event's JSON, which is empty if it has been deleted. Oldest first.
pub fn list(db: &Connection) -> Result<Vec<(Seq, Option<String>, String)>> {
    let sql = "SELECT seq, device, coalesce(body, '') FROM deliveries LEFT JOIN events USING (seq) ORDER BY seq";
    all(db, sql, [], |row| Ok(row.try_into()?))
}
